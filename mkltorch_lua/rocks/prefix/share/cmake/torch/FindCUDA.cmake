# CUDA is never found. A rock that goes on regardless keeps its other libraries, and gets a mark in
# place of each that needs a GPU. See unbuilt.py.
set(CUDA_FOUND OFF)

function(cuda_add_library name)
  string(REGEX MATCH "^(STATIC|SHARED|MODULE)(;|$)" kind "${ARGN}")
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/without_cuda")
  file(WRITE "${stem}.c" "typedef int nothing;\n")
  set(reason "it needs CUDA")
  if(NOT DEFINED ENV{MKLTORCH_BUILDS_ROCK}) # no install will fill the mark in
    set(reason "this project\n${reason}\n")
  endif()
  file(WRITE "${stem}.txt" "mkltorch-lua: not built\n${reason}")
  add_library(${name} ${kind} "${stem}.c")
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy "${stem}.txt" "$<TARGET_FILE:${name}>")
endfunction()

function(cuda_include_directories)
endfunction()
