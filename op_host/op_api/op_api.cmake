# Builds libcust_opapi.so from this folder, in place of the aclnn sources that CANN generates.
# Those launch one kernel and cannot check their arguments; ours need both.

option(MS_CAST_V3_CANN_FMOD_NAMES "Give every call of aclnnFmod* to ModV3" OFF)
option(MS_CAST_V3_CANN_CAST_NAMES "Always give the bfloat16 calls of aclnnCast and aclnnInplaceCopy to CastV3" OFF)

file(GLOB_RECURSE MS_CAST_V3_OP_API_SOURCES "${CMAKE_CURRENT_LIST_DIR}/*.cpp")
file(GLOB_RECURSE MS_CAST_V3_OP_API_HEADERS "${CMAKE_CURRENT_LIST_DIR}/aclnn_*.h")
list(FILTER MS_CAST_V3_OP_API_SOURCES EXCLUDE REGEX "/cann_names/[^/]*$")
list(FILTER MS_CAST_V3_OP_API_HEADERS EXCLUDE REGEX "/cann_names/[^/]*$")
if(MS_CAST_V3_CANN_FMOD_NAMES)
  list(APPEND MS_CAST_V3_OP_API_SOURCES "${CMAKE_CURRENT_LIST_DIR}/cann_names/aclnn_fmod.cpp")
  list(APPEND MS_CAST_V3_OP_API_HEADERS "${CMAKE_CURRENT_LIST_DIR}/cann_names/aclnn_fmod.h")
endif()
if(MS_CAST_V3_CANN_CAST_NAMES)
  list(APPEND MS_CAST_V3_OP_API_SOURCES "${CMAKE_CURRENT_LIST_DIR}/cann_names/aclnn_cann_cast.cpp")
  list(APPEND MS_CAST_V3_OP_API_HEADERS "${CMAKE_CURRENT_LIST_DIR}/cann_names/aclnn_cann_cast.h")
endif()

# For any target that compiles MS_CAST_V3_OP_API_SOURCES.
function(ms_cast_v3_configure_op_api target)
  # CANN's opdev headers need C++17. Only a per-file option comes after the template's -std=c++11.
  set_source_files_properties(${MS_CAST_V3_OP_API_SOURCES} PROPERTIES COMPILE_OPTIONS -std=c++17)
  # What they include has moved between releases.
  foreach(folder include/aclnn include/experiment/platform include/experiment pkg_inc)
    if(IS_DIRECTORY "${ASCEND_CANN_PACKAGE_PATH}/${folder}")
      target_include_directories(${target} PRIVATE "${ASCEND_CANN_PACKAGE_PATH}/${folder}")
    endif()
  endforeach()
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  # The build installs the generated headers, and some of them have the same names as ours.
  foreach(header ${MS_CAST_V3_OP_API_HEADERS})
    get_filename_component(name "${header}" NAME)
    if(EXISTS "${ASCEND_AUTOGEN_PATH}/${name}")
      file(REMOVE "${ASCEND_AUTOGEN_PATH}/${name}")
      configure_file("${header}" "${ASCEND_AUTOGEN_PATH}/${name}" COPYONLY)
    endif()
  endforeach()
endfunction()

# For the project template's cust_opapi, at the end of its op_host/CMakeLists.txt.
function(ms_cast_v3_use_op_api target)
  set_property(TARGET ${target} PROPERTY SOURCES ${MS_CAST_V3_OP_API_SOURCES})
  ms_cast_v3_configure_op_api(${target})
  install(FILES ${MS_CAST_V3_OP_API_HEADERS}
          DESTINATION packages/vendors/${vendor_name}/op_api/include)
endfunction()
