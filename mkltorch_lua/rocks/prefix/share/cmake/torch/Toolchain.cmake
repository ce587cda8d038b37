# cmake reads this before any rock's project, whether or not that asks for Torch.
set(Torch_DIR "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "")
if(DEFINED ENV{MKLTORCH_BUILDS_ROCK}) # `th-rocks run` leaves libraries where they are built
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
endif()
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_SUPPRESS_DEVELOPER_WARNINGS ON CACHE INTERNAL "")
set(CMAKE_WARN_DEPRECATED OFF CACHE BOOL "")

# A language without a compiler gets `pretend.sh`, which cmake must not put to the test.
foreach(language $ENV{MKLTORCH_PRETEND})
  set(CMAKE_${language}_COMPILER_ID_RUN ON)
  set(CMAKE_${language}_COMPILER_FORCED ON)
endforeach()

if("$ENV{MKLTORCH_PRETEND}" MATCHES "^C(;|$)")
  include("${CMAKE_CURRENT_LIST_DIR}/Pretend.cmake")
else()
  # Code for a GPU cannot run, even where it can be compiled.
  set(CMAKE_DISABLE_FIND_PACKAGE_CUDA ON)
endif()
