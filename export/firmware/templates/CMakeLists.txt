# $written
# ESP-IDF takes this folder as a component. For the Pico SDK or any other CMake project:
#     add_subdirectory(FOLDER)
#     target_link_libraries(YOUR_PROGRAM edge_vq)
cmake_minimum_required(VERSION 3.13)

set(EVQ_SOURCES
    $sources)

if(ESP_PLATFORM)
    idf_component_register(SRCS ${EVQ_SOURCES} INCLUDE_DIRS src)
    target_compile_options(${COMPONENT_LIB} PRIVATE -Os)
    return()
endif()

project(edge_vq C)
add_library(edge_vq STATIC ${EVQ_SOURCES})
target_include_directories(edge_vq PUBLIC src)
target_compile_features(edge_vq PUBLIC c_std_99)
target_compile_options(edge_vq PRIVATE $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,-Os,-O3> -ffunction-sections -fdata-sections)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(example examples/desktop/main.c)
    target_link_libraries(example edge_vq)
endif()
