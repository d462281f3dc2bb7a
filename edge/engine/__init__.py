"""The binding of the C library in `c/`, which holds the loops over pixels and entries. Each family has a module."""
