# The libraries that compiled parts link to. They add nothing: `th` loads ours beforehand.
foreach(library TH THC luaT)
  if(NOT TARGET ${library})
    add_library(${library} INTERFACE IMPORTED)
  endif()
endforeach()
