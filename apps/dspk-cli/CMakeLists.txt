file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(dspk-cli ${sources})
target_link_libraries(dspk-cli PRIVATE dspk CLI11::CLI11)
install(TARGETS dspk-cli)
