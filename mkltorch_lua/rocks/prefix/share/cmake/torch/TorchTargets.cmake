# The libraries that compiled parts link to. They add nothing, as there is no TH or luaT.
foreach(library TH luaT)
  if(NOT TARGET ${library})
    add_library(${library} INTERFACE IMPORTED)
  endif()
endforeach()
