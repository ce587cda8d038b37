# The commands with which Torch7's rocks describe themselves.

function(add_torch_library target kind sources)
  add_library(${target} ${kind} ${sources})
endfunction()

# `require 'libNAME'` finds the compiled half, and `require 'NAME'` the Lua.
function(add_torch_package name sources scripts)
  include_directories("${CMAKE_CURRENT_SOURCE_DIR}")
  if(NOT scripts STREQUAL "")
    install(FILES ${scripts} DESTINATION "${Torch_INSTALL_LUA_PATH_SUBDIR}/${name}")
  endif()
  if(sources STREQUAL "")
    return()
  endif()
  # cmake would pass over a CUDA source, and leave a library with a part missing.
  if(sources MATCHES "\\.cu(;|$)")
    find_package(CUDA)
    cuda_add_library(${name} MODULE)
  else()
    add_library(${name} MODULE ${sources})
  endif()
  set_target_properties(${name} PROPERTIES PREFIX lib)
  if(APPLE)
    target_link_options(${name} PRIVATE -undefined dynamic_lookup)
  endif()
  install(TARGETS ${name} DESTINATION "${Torch_INSTALL_LUA_CPATH_SUBDIR}")
  # Rocks that ask for a static twin go on to set its properties, but nothing uses it.
  if(BUILD_STATIC)
    add_library(${name}_static STATIC EXCLUDE_FROM_ALL ${sources})
  endif()
endfunction()

# Runs a Lua script that writes the C file of the same name.
function(add_torch_wrap target script)
  get_filename_component(stem "${script}" NAME_WE)
  set(result "${CMAKE_CURRENT_BINARY_DIR}/${stem}.c")
  add_custom_command(OUTPUT "${result}" DEPENDS "${script}"
    COMMAND "${Torch_INSTALL_BIN}/luajit" "${script}" "${result}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  add_custom_target(${target} DEPENDS "${result}")
  include_directories("${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# Older rocks call this; there is no browser for their manuals.
function(add_torch_dok)
endfunction()
