# The stand-in toolkit's operator project. cmake/ holds links that lead out of this folder.
cmake_minimum_required(VERSION 3.16)
project(opp CXX)

include(cmake/steps.cmake)
add_subdirectory(op_host)
add_subdirectory(op_kernel)
