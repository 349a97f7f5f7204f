# Adds the generated kernels to the target amxkem.
#
# One command may compile for several architectures, and flags may name them where CMake does not look. So nothing here
# asks which they are: each kernel gets a wrapper that leaves the choice to the preprocessor, as src/kernels.c does.
file(STRINGS kernels.txt required)
file(STRINGS optional_kernels.txt optional)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels.txt optional_kernels.txt)
target_include_directories(amxkem PRIVATE "${AMXKEM_GENERATED}")

# Only so that the build is configured again when the folder gains or loses a kernel.
file(GLOB watched CONFIGURE_DEPENDS "${AMXKEM_GENERATED}/m[1-4]/*.S")

# An -arch among the C flags holds for the kernels too.
string(REGEX MATCHALL "-arch +[A-Za-z0-9_]+" architectures "${CMAKE_C_FLAGS}")
list(JOIN architectures " " architectures)

foreach(soc m1 m2 m3 m4)
  set(present "")
  set(missing "")
  foreach(kernel IN LISTS required optional)
    if(EXISTS "${AMXKEM_GENERATED}/${soc}/${kernel}.S")
      list(APPEND present ${kernel})
    # An optional kernel is needed only if its header is there, since the library then calls it.
    elseif(kernel IN_LIST required OR EXISTS "${AMXKEM_GENERATED}/${soc}/${kernel}.h")
      set(missing "${AMXKEM_GENERATED}/${soc}/${kernel}.S")
    endif()
  endforeach()
  # The M1's and the M3's kernels are required. Those of the M2 and the M4 join them once all are generated.
  if(missing AND soc MATCHES "m2|m4")
    continue()
  elseif(missing)
    message(WARNING "${missing} is missing, so a build for arm64 will fail. "
                    "Run `amxgen generate`, point AMXKEM_GENERATED at its folder, or set AMXKEM_AMX=OFF.")
  endif()

  string(TOUPPER "AMXKEM_WITH_${soc}" macro)
  target_compile_definitions(amxkem PRIVATE ${macro})
  foreach(kernel IN LISTS present)
    set(wrapper "${PROJECT_BINARY_DIR}/kernels/${kernel}_${soc}.S")
    configure_file(cmake/kernel.S.in "${wrapper}" @ONLY)
    target_sources(amxkem PRIVATE "${wrapper}")
    set_source_files_properties("${wrapper}" PROPERTIES COMPILE_FLAGS "${architectures}")
  endforeach()
endforeach()
