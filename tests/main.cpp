#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <spdlog/spdlog.h>

#include <cstdlib>

#include "harness.h"

int main(int argc, char** argv) {
  spdlog::set_level(spdlog::level::off);
  setenv("RC_PARAMS", "seed=1 max_success=40 noshrink=0", /*overwrite=*/0);
  const int code = doctest::Context(argc, argv).run();
  dspk::testing::close_devices();
  return code;
}
