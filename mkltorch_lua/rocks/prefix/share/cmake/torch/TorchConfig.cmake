# What `find_package(Torch)` gives a rock. th-rocks collects whatever lands under this prefix.
get_filename_component(Torch_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(CMAKE_INSTALL_PREFIX "${Torch_INSTALL_PREFIX}")

if(NOT DEFINED ENV{MKLTORCH_BUILDS_ROCK}) # as under `th-rocks run`
  set(rock_folder share)
  install(CODE [[message(FATAL_ERROR "To install this project, run `th-rocks make` in its folder")]])
else()
  file(RELATIVE_PATH rock_folder "${Torch_INSTALL_PREFIX}" "$ENV{CMAKE_INSTALL_PREFIX}")
endif()
foreach(pair BIN=bin LIB=lib INCLUDE=include SHARE=share MAN=share/man CMAKE=share/cmake/torch
             LUA_PATH=${rock_folder}/lua LUA_CPATH=${rock_folder}/lib)
  string(REGEX MATCH "(.*)=(.*)" pair "${pair}")
  set(Torch_INSTALL_${CMAKE_MATCH_1}_SUBDIR "${CMAKE_MATCH_2}")
  set(Torch_INSTALL_${CMAKE_MATCH_1} "${Torch_INSTALL_PREFIX}/${CMAKE_MATCH_2}")
endforeach()
set(Torch_LUA_INCLUDE_DIR "${Torch_INSTALL_INCLUDE}")

list(INSERT CMAKE_MODULE_PATH 0 "${CMAKE_CURRENT_LIST_DIR}")
set(CMAKE_DISABLE_FIND_PACKAGE_CUDA OFF) # our FindCUDA.cmake answers from here on
include_directories("${Torch_INSTALL_INCLUDE}" "${Torch_INSTALL_INCLUDE}/TH")
link_directories("${Torch_INSTALL_LIB}")
include("${CMAKE_CURRENT_LIST_DIR}/TorchTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TorchPackage.cmake")
