# Installs a project's Lua where there is no shell or compiler: `cmake -DROCK=folder -P` this file,
# in the project's folder. A library is left as a mark; see `unbuilt.py`.
cmake_policy(VERSION 3.10)
set(Torch_FOUND ON)
foreach(name Torch_INSTALL_LUA_PATH_SUBDIR Torch_INSTALL_LUA_PATH LUADIR)
  set(${name} "${ROCK}/lua")
endforeach()
foreach(name Torch_INSTALL_LUA_CPATH_SUBDIR Torch_INSTALL_LUA_CPATH LIBDIR)
  set(${name} "${ROCK}/lib")
endforeach()
set(CMAKE_INSTALL_PREFIX "${ROCK}")
set(PROJECT_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")

foreach(command project find_package cmake_minimum_required cmake_policy include_directories
                link_directories target_link_libraries target_include_directories add_definitions
                add_library set_target_properties add_dependencies add_custom_target
                add_custom_command enable_testing add_test add_torch_dok add_torch_wrap
                add_torch_library)
  function(${command})
  endfunction()
endforeach()

function(leave_mark name)
  file(CONFIGURE OUTPUT "${ROCK}/lib/lib${name}.so" CONTENT "${MARK}" NEWLINE_STYLE LF)
endfunction()

function(install kind)
  cmake_parse_arguments(given "FILES_MATCHING" "DESTINATION;RENAME;PATTERN" "LIBRARY" ${ARGN})
  get_filename_component(folder "${given_DESTINATION}" ABSOLUTE BASE_DIR "${ROCK}")
  foreach(item ${given_UNPARSED_ARGUMENTS})
    if(kind STREQUAL "TARGETS")
      leave_mark(${item})
    elseif(given_RENAME)
      configure_file("${item}" "${folder}/${given_RENAME}" COPYONLY)
    elseif(kind MATCHES "^(FILES|PROGRAMS|DIRECTORY)$")
      if(NOT IS_ABSOLUTE "${item}")
        set(item "${CMAKE_CURRENT_SOURCE_DIR}/${item}")
      endif()
      file(COPY "${item}" DESTINATION "${folder}")
    endif()
  endforeach()
endfunction()

function(add_torch_package name sources scripts)
  install(FILES ${scripts} DESTINATION "${ROCK}/lua/${name}")
  if(NOT sources STREQUAL "")
    leave_mark(${name})
  endif()
endfunction()

function(add_subdirectory folder)
  get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
  set(CMAKE_CURRENT_SOURCE_DIR "${folder}")
  include("${folder}/CMakeLists.txt")
endfunction()

include("${CMAKE_CURRENT_SOURCE_DIR}/CMakeLists.txt")
