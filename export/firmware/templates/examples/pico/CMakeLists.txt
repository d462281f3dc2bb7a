# With PICO_SDK_PATH set: cmake -B build -DPICO_BOARD=pico && cmake --build build, and copy build/camera.uf2 to the board.
cmake_minimum_required(VERSION 3.13)
include($ENV{PICO_SDK_PATH}/external/pico_sdk_import.cmake)
project(camera C CXX ASM)
pico_sdk_init()

add_subdirectory(../.. edge_vq)
add_executable(camera main.c)
target_link_libraries(camera edge_vq pico_stdlib hardware_flash hardware_sync)
target_compile_definitions(camera PRIVATE PICO_STACK_SIZE=4096)  # a search, and USB's interrupts on top of it
pico_enable_stdio_usb(camera 1)
pico_add_extra_outputs(camera)
