# With no REQUIRES or PRIV_REQUIRES, main sees every component. If you add either, name the exported folder in it.
idf_component_register(SRCS main.c INCLUDE_DIRS .)
