file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(dspk-commands OBJECT ${sources})
target_link_libraries(dspk-commands PUBLIC dspk PRIVATE CLI11::CLI11)

add_executable(dspk-cli)
target_link_libraries(dspk-cli PRIVATE dspk-commands)
