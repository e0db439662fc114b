# Sub-folders are not searched.
aux_source_directory(${CMAKE_CURRENT_SOURCE_DIR} host_sources)
stand_in_generate(${host_sources})

add_library(cust_optiling SHARED ${host_sources})
target_compile_definitions(cust_optiling PRIVATE OP_TILING_LIB)
target_link_libraries(cust_optiling PRIVATE intf_pub)

add_library(cust_op_proto SHARED ${host_sources} ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
target_compile_definitions(cust_op_proto PRIVATE OP_PROTO_LIB)
target_link_libraries(cust_op_proto PRIVATE intf_pub)

file(GLOB generated_sources ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)
add_library(cust_opapi SHARED ${generated_sources})
target_link_libraries(cust_opapi PRIVATE intf_pub ascendcl nnopbase)

stand_in_install_libraries(cust_optiling cust_op_proto cust_opapi)
