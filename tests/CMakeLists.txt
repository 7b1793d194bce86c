find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(dspk-tests ${sources})
target_link_libraries(dspk-tests PRIVATE dspk doctest::doctest rapidcheck)
target_precompile_headers(dspk-tests PRIVATE <CL/opencl.hpp> <nlohmann/json.hpp> <spdlog/spdlog.h> <future> <random>)
target_compile_options(dspk-tests PRIVATE -O1)  # Builds sooner, and the kernels do the work.

add_library(dspk-faults MODULE faults/faults.cpp)
target_link_libraries(dspk-faults PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(dspk-faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# PoCL's handler would hide a division by zero in host code. PoCL and LLVM never free some of their own memory.
set(environment POCL_SIGFPE_HANDLER=0 LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)

add_test(NAME library COMMAND dspk-tests)
set_tests_properties(library PROPERTIES ENVIRONMENT "${environment}")

find_program(DSPK_PYTHON python3 DOC "A Python with the packages of tests/requirements.txt")
add_test(NAME command-line COMMAND ${DSPK_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(command-line PROPERTIES ENVIRONMENT "${environment};DSPK_CLI=$<TARGET_FILE:dspk-cli>")

# Oclgrind reports a fault but exits with 0, and it cannot share a process with the sanitizers.
# It misreads some optimised vector code, and its cache is kept apart so that it gets only unoptimised builds.
if(NOT DSPK_SANITIZE)
  add_test(NAME oclgrind COMMAND oclgrind --data-races --check-api --build-options -cl-opt-disable
    $<TARGET_FILE:dspk-tests> --test-suite=small)
  set_tests_properties(oclgrind PROPERTIES
    ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/oclgrind-cache
    FAIL_REGULAR_EXPRESSION "Invalid |data race|Unaligned|OCLGRIND|Oclgrind - ")
endif()
