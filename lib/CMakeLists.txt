file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(dspk STATIC ${sources})

function(embed function glob)
  file(GLOB inputs CONFIGURE_DEPENDS ${glob})
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DPATHS=${inputs}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${inputs} ${script}
    VERBATIM)
  target_sources(dspk PRIVATE ${output})
endfunction()
embed(kernel_files ${PROJECT_SOURCE_DIR}/cl/*.cl)
embed(style_files ${PROJECT_SOURCE_DIR}/lib/report/*.css)
embed(preset_files ${PROJECT_SOURCE_DIR}/configs/*.json)

target_include_directories(dspk PUBLIC .)
target_compile_definitions(dspk PUBLIC
  DSPK_VERSION="${PROJECT_VERSION}"
  CL_HPP_ENABLE_EXCEPTIONS CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120)
target_link_libraries(dspk
  PUBLIC nlohmann_json::nlohmann_json OpenCL::OpenCL spdlog::spdlog Threads::Threads
  PRIVATE Eigen3::Eigen HDF5::HDF5 PkgConfig::formats)
target_precompile_headers(dspk PRIVATE <CL/opencl.hpp> <nlohmann/json.hpp> <spdlog/spdlog.h> <future>)
