# Builds the static library amxkem, its example and its known-answer program.
cmake_minimum_required(VERSION 3.16)
project(amxkem VERSION 0.1.0 LANGUAGES C ASM)
include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wall> $<$<COMPILE_LANGUAGE:C>:-Wextra>)

# Asked of the compiler, since CMAKE_SYSTEM_PROCESSOR does not follow CMAKE_OSX_ARCHITECTURES.
include(CheckCSourceCompiles)
check_c_source_compiles("
  #if !defined(__APPLE__) || !defined(__aarch64__)
  #error
  #endif
  int main(void) { return 0; }" AMXKEM_APPLE_SILICON)
option(AMXKEM_AMX "Build in the generated kernels" ${AMXKEM_APPLE_SILICON})
set(AMXKEM_GENERATED "${PROJECT_SOURCE_DIR}/../generated" CACHE PATH "A folder written by amxgen generate")

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(amxkem STATIC ${sources})
set_target_properties(amxkem PROPERTIES PUBLIC_HEADER include/amxkem.h POSITION_INDEPENDENT_CODE ON)
target_include_directories(amxkem PUBLIC include)
find_package(Threads REQUIRED)
target_link_libraries(amxkem PRIVATE Threads::Threads)

if(AMXKEM_AMX)
  file(STRINGS kernels.txt kernels)
  target_include_directories(amxkem PRIVATE "${AMXKEM_GENERATED}")
  foreach(soc m1 m2 m3 m4)
    list(TRANSFORM kernels REPLACE "(.+)" "${AMXKEM_GENERATED}/${soc}/\\1.S" OUTPUT_VARIABLE files)
    # The M1's and the M3's kernels are required. Those of the M2 and the M4 join them once all are generated.
    foreach(file IN LISTS files)
      if(soc MATCHES "m2|m4" AND NOT EXISTS "${file}")
        set(files "")
      endif()
    endforeach()
    if(files)
      string(TOUPPER "AMXKEM_WITH_${soc}" macro)
      target_sources(amxkem PRIVATE ${files})
      target_compile_definitions(amxkem PRIVATE ${macro})
    endif()
  endforeach()
endif()

add_executable(amxkem_example programs/example.c)
target_link_libraries(amxkem_example PRIVATE amxkem)
add_executable(amxkem_kat programs/kat.c programs/drbg.c)
target_link_libraries(amxkem_kat PRIVATE amxkem)

install(TARGETS amxkem)
