cmake_minimum_required(VERSION 3.20)
project(Village C CXX)
find_package(Fief REQUIRED)

add_executable(village village.cpp)
target_compile_features(village PRIVATE cxx_std_17)
target_link_libraries(village Fief::shared)

add_executable(first first.c)
target_link_libraries(first Fief::static)
