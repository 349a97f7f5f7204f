# Builds the static library amxkem, its example and its known-answer program.
cmake_minimum_required(VERSION 3.16)
project(amxkem VERSION 0.1.0 DESCRIPTION "NTRU, Saber and FrodoKEM on Apple's AMX coprocessor" LANGUAGES C ASM)

option(AMXKEM_AMX "Build the generated kernels into the arm64 code" ${APPLE})
set(AMXKEM_GENERATED "${PROJECT_SOURCE_DIR}/../generated" CACHE PATH "A folder written by amxgen generate")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wall> $<$<COMPILE_LANGUAGE:C>:-Wextra>)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(amxkem STATIC ${sources})
add_library(amxkem::amxkem ALIAS amxkem)
set_target_properties(amxkem PROPERTIES PUBLIC_HEADER "${PROJECT_SOURCE_DIR}/include/amxkem.h"
                                        POSITION_INDEPENDENT_CODE ON)
target_include_directories(amxkem PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
# The library needs none, but projects that depend on it may rely on getting Threads::Threads with it.
find_package(Threads REQUIRED)
target_link_libraries(amxkem PRIVATE Threads::Threads)

if(AMXKEM_AMX)
  include(cmake/kernels.cmake)
elseif(APPLE)
  message(STATUS "amxkem: AMXKEM_AMX is OFF, so only the portable path is built. -DAMXKEM_AMX=ON adds the kernels")
endif()

add_executable(amxkem_example programs/example.c)
target_link_libraries(amxkem_example PRIVATE amxkem)
add_executable(amxkem_kat programs/kat.c programs/drbg.c)
target_link_libraries(amxkem_kat PRIVATE amxkem)

include(cmake/install.cmake)
