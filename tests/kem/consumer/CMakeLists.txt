# Someone else's project. It takes amxkem from SUBDIRECTORY, from FETCH, or else from an installed package.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES ${LANGUAGE})

if(SUBDIRECTORY)
  add_subdirectory("${SUBDIRECTORY}" amxkem)
elseif(FETCH)
  include(FetchContent)
  FetchContent_Declare(amxkem SOURCE_DIR "${FETCH}")
  FetchContent_MakeAvailable(amxkem)
else()
  find_package(amxkem ${WANTED} CONFIG REQUIRED)
  find_package(amxkem CONFIG REQUIRED) # as a second dependency might
  if(NOT TARGET Threads::Threads)
    message(FATAL_ERROR "amxkem did not find Threads")
  endif()
endif()

add_executable(consumer main.c)
set_source_files_properties(main.c PROPERTIES LANGUAGE ${LANGUAGE})
if(LANGUAGE STREQUAL CXX)
  target_compile_options(consumer PRIVATE -x c++)
endif()
target_link_libraries(consumer PRIVATE amxkem::amxkem)
