cmake_minimum_required(VERSION 3.22)
project(count_words C)

find_package(gillnet REQUIRED)
add_executable(count_words count_words.c)
target_link_libraries(count_words PRIVATE gillnet::gillnet)
