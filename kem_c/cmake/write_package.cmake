# Fills in amxkem-config.cmake and amxkem.pc. It runs during `cmake --install`, since only then is the prefix known.
# Both files find everything from their own place, so that the installed tree can be moved.

# Where the files for that destination have just been put.
function(amxkem_installed_folder result destination)
  if(NOT IS_ABSOLUTE "${destination}")
    get_filename_component(destination "${CMAKE_INSTALL_PREFIX}/${destination}" ABSOLUTE)
  endif()
  get_filename_component(folder "$ENV{DESTDIR}${destination}" REALPATH)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

function(amxkem_write_package templates output)
  cmake_parse_arguments(PARSE_ARGV 2 AMXKEM "" "LIBDIR;INCLUDEDIR;FILE_NAME;LINK_NAME;THREADS;VERSION;DESCRIPTION" "")
  amxkem_installed_folder(libdir "${AMXKEM_LIBDIR}")
  amxkem_installed_folder(includedir "${AMXKEM_INCLUDEDIR}")
  file(RELATIVE_PATH lib_to_include "${libdir}" "${includedir}")
  string(REGEX REPLACE "([ '#])" "\\\\\\1" escaped_lib_to_include "${lib_to_include}")
  configure_file("${templates}/amxkem-config.cmake.in" "${output}/amxkem-config.cmake" @ONLY)
  configure_file("${templates}/amxkem.pc.in" "${output}/amxkem.pc" @ONLY)
endfunction()
