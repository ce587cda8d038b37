# When nothing is really compiled, no library, header or generated source can be missing.
# Overriding a command twice would lose the original, and a toolchain file is read more than once.
if(COMMAND _add_library)
  return()
endif()

function(add_library name)
  if("${ARGN}" MATCHES "(^|;)(IMPORTED|ALIAS|INTERFACE)(;|$)")
    _add_library(${name} ${ARGN})
  else()
    string(REGEX MATCH "^(STATIC|SHARED|MODULE|OBJECT)(;|$)" kind "${ARGN}")
    set(nothing "${CMAKE_CURRENT_BINARY_DIR}/nothing")
    file(TOUCH "${nothing}.c" "${nothing}.cpp")
    _add_library(${name} ${kind} "${nothing}.c" "${nothing}.cpp")
  endif()
endfunction()

# Torch's own configuration is the only one that a rock's Lua can depend on.
macro(find_package name)
  if("${name}" STREQUAL "Torch")
    _find_package(Torch)
  elseif(NOT "${name}" MATCHES "^(CUDA|Protobuf)$")
    _find_package(${name} QUIET)
  endif()
endmacro()

function(cuda_add_library name)
  add_library(${name} ${ARGN})
endfunction()

foreach(command include_directories target_include_directories target_link_libraries
                protobuf_generate_cpp)
  function(${command})
  endfunction()
endforeach()
