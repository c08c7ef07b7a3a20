cmake_minimum_required(VERSION 3.20)
project(example C)

find_package(Tirx REQUIRED)
tirx_add_library(kernels ../matmul.py ../relu.mlir)

add_executable(example main.c)
target_link_libraries(example PRIVATE kernels)
