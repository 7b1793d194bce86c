# Read by CPack for each kind of package.
set(program portable)
if(CPACK_GENERATOR STREQUAL DEB)
  set(program program)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_DSPK_BUILD};dspk-cli;${program};/" "${CPACK_DSPK_BUILD};dspk-cli;manual;/")
