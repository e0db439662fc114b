stand_in_kernels(opc ${CMAKE_CURRENT_SOURCE_DIR})
