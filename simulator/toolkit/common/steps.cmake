# What both build routes of the stand-in toolkit do. Host code is really compiled, with CANN's
# language level, ABI and visibility, but unoptimised.

set(stand_in_folder ${CMAKE_CURRENT_LIST_DIR})
set(stand_in_vendor packages/vendors/${vendor_name})
set(stand_in_tbe ${stand_in_vendor}/op_impl/ai_core/tbe)
set(stand_in_flags -std=c++11 -fPIC -fvisibility=hidden -D_GLIBCXX_USE_CXX11_ABI=0
                   -I${ASCEND_CANN_PACKAGE_PATH}/include)
set(CMAKE_CXX_FLAGS_RELEASE "")
set(ASCEND_AUTOGEN_PATH ${CMAKE_BINARY_DIR}/autogen)
file(MAKE_DIRECTORY ${ASCEND_AUTOGEN_PATH})

add_library(intf_pub INTERFACE)
target_compile_options(intf_pub INTERFACE ${stand_in_flags})
target_link_directories(intf_pub INTERFACE ${ASCEND_CANN_PACKAGE_PATH}/lib64)

function(stand_in_run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                  RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR "the host sources do not build")
  endif()
endfunction()

# A failure of op_build itself is printed and no more, as in CANN's template. CMake then stops at
# the op_proto.cc that it should have written.
function(stand_in_generate)
  foreach(source ${ARGN} ${ASCEND_CANN_PACKAGE_PATH}/tools/opbuild/op_build.cpp)
    get_filename_component(name ${source} NAME_WE)
    list(APPEND objects ${name}.o)
    stand_in_run(${CMAKE_CXX_COMPILER_LAUNCHER} ${CMAKE_CXX_COMPILER} ${stand_in_flags}
                 -o ${name}.o -c ${source})
  endforeach()
  stand_in_run(${CMAKE_CXX_COMPILER} ${objects} -o op_build)
  execute_process(COMMAND ${CMAKE_CURRENT_BINARY_DIR}/op_build ${ASCEND_AUTOGEN_PATH})
endfunction()

function(stand_in_install_libraries tiling proto api)
  set(platform lib/linux/${CMAKE_SYSTEM_PROCESSOR})
  set_target_properties(${tiling} PROPERTIES OUTPUT_NAME cust_opmaster_rt2.0)
  set_target_properties(${proto} PROPERTIES OUTPUT_NAME cust_opsproto_rt2.0)
  set_target_properties(${api} PROPERTIES OUTPUT_NAME cust_opapi)
  install(TARGETS ${tiling} DESTINATION ${stand_in_tbe}/op_tiling/${platform})
  install(TARGETS ${proto} DESTINATION ${stand_in_vendor}/op_proto/${platform})
  install(TARGETS ${api} DESTINATION ${stand_in_vendor}/op_api/lib)
  file(CREATE_LINK ${platform}/libcust_opmaster_rt2.0.so ${CMAKE_BINARY_DIR}/liboptiling.so SYMBOLIC)
  install(FILES ${CMAKE_BINARY_DIR}/liboptiling.so DESTINATION ${stand_in_tbe}/op_tiling)
  file(STRINGS ${ASCEND_CANN_PACKAGE_PATH}/compiler/version.info version REGEX "^Version=")
  string(REPLACE Version custom_opp_compiler_version version ${version})
  file(WRITE ${CMAKE_BINARY_DIR}/version.info "${version}\n")
  install(FILES ${CMAKE_BINARY_DIR}/version.info DESTINATION ${stand_in_vendor})
  file(GLOB generated_headers ${ASCEND_AUTOGEN_PATH}/aclnn_*.h)
  install(FILES ${generated_headers} DESTINATION ${stand_in_vendor}/op_api/include)

  if("$ENV{STAND_IN_FAULT}" STREQUAL "exports_hidden")
    target_link_options(${api} PRIVATE -Wl,--version-script=${CMAKE_BINARY_DIR}/hide.map)
    file(WRITE ${CMAKE_BINARY_DIR}/hide.map "{ local: aclnnInplace*; };")
  elseif("$ENV{STAND_IN_FAULT}" STREQUAL "undefined_symbol")
    target_link_options(${api} PRIVATE -Wl,--wrap=dlsym)
  elseif("$ENV{STAND_IN_FAULT}" STREQUAL "undefined_in_tiling")
    target_link_options(${tiling} PRIVATE -Wl,--wrap=__cxa_atexit)
  endif()

  # As in CANN, this does not build the kernels.
  add_custom_target(package
    COMMAND ${CMAKE_COMMAND} --install ${CMAKE_BINARY_DIR} --prefix ${CMAKE_BINARY_DIR}/staging
    COMMAND ${stand_in_folder}/pack.sh ${CMAKE_BINARY_DIR}/staging/packages
            ${CMAKE_INSTALL_PREFIX}/custom_opp_linux_${CMAKE_SYSTEM_PROCESSOR}.run)
  add_dependencies(package ${tiling} ${proto} ${api})
endfunction()

function(stand_in_kernels compiler folder)
  set(soc ${ASCEND_COMPUTE_UNIT})
  set(binaries ${CMAKE_CURRENT_BINARY_DIR}/binary)
  add_custom_target(binary
    COMMAND OPC=${compiler} python3 ${stand_in_folder}/compile_kernels.py
            ${ASCEND_AUTOGEN_PATH}/aic-${soc}-ops-info.ini ${folder} ${binaries} ${soc})
  install(DIRECTORY ${binaries}/ DESTINATION ${stand_in_tbe}/kernel)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/aic-${soc}-ops-info.json
          DESTINATION ${stand_in_tbe}/config/${soc})
endfunction()
