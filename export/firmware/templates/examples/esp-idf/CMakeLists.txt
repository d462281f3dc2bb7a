cmake_minimum_required(VERSION 3.16)
get_filename_component(EXTRA_COMPONENT_DIRS ../.. ABSOLUTE)  # the exported folder
include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(camera)
