# What `cmake --install` installs, and CPack's .deb and tarball.
include(GNUInstallDirs)

install(TARGETS dspk-cli COMPONENT program)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT manual)
install(DIRECTORY docs TYPE DOC COMPONENT manual)
install(PROGRAMS scripts/slurm/job scripts/slurm/submit-folder scripts/slurm/submit-parts scripts/slurm/submit.sh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/dspk-cli/slurm COMPONENT manual)

# The tarball's program, as Debian's and Ubuntu's packages provide for it. Their shared HDF5 would bring thirty more
# libraries, for the web, so the readers' libraries are linked in. The C and C++ libraries stay the system's, since an
# OpenCL driver may need newer ones.
if(DSPK_TARBALL)
  set(archives "")
  foreach(name IN ITEMS matio hdf5_serial sz aec z deflate pugixml)
    find_library(DSPK_ARCHIVE_${name} lib${name}.a REQUIRED)
    list(APPEND archives ${DSPK_ARCHIVE_${name}})
  endforeach()
  add_executable(dspk-portable $<TARGET_OBJECTS:dspk-commands>)
  add_dependencies(dspk-portable dspk)
  target_link_libraries(dspk-portable PRIVATE $<TARGET_FILE:dspk> ${archives} OpenCL::OpenCL spdlog::spdlog)
  target_link_options(dspk-portable PRIVATE "LINKER:--disable-new-dtags" "LINKER:--export-dynamic-symbol=H5*")
  set_target_properties(dspk-portable PROPERTIES
    OUTPUT_NAME dspk-cli RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable INSTALL_RPATH $ORIGIN/../lib/dspk-cli)
  install(TARGETS dspk-portable
    RUNTIME_DEPENDENCIES PRE_INCLUDE_REGEXES OpenCL spdlog fmt PRE_EXCLUDE_REGEXES .
    RUNTIME COMPONENT portable EXCLUDE_FROM_ALL
    LIBRARY DESTINATION lib/dspk-cli COMPONENT portable EXCLUDE_FROM_ALL)
  foreach(package IN ITEMS libaec-dev libcli11-dev libdeflate-dev libeigen3-dev libfmt-dev libhdf5-dev libmatio-dev
      libpugixml-dev libspdlog-dev nlohmann-json3-dev ocl-icd-libopencl1 opencl-clhpp-headers zlib1g-dev)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/libraries RENAME ${package}.txt
      COMPONENT portable EXCLUDE_FROM_ALL OPTIONAL)
  endforeach()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The dspk-cli developers")
set(CPACK_PACKAGE_DESCRIPTION "Filters, whitens and searches Neuropixels, silicon probe and tetrode recordings,
in OpenCL kernels on the CPU or a GPU.")
set(CPACK_PACKAGE_FILE_NAME dspk-cli-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_contents.cmake)
set(CPACK_DSPK_BUILD ${PROJECT_BINARY_DIR})
include(CPack)
