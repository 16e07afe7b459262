cmake_minimum_required(VERSION 3.22)
project(Solve LANGUAGES C CXX)

find_package(Kx REQUIRED)

add_executable(solve main.c)
target_link_libraries(solve PRIVATE Kx::CAPI)
