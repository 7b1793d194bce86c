#pragma once

#include <exception>
#include <string>

#include "base/error.h"

namespace dspk {

struct Failure {
  Blame blame;
  std::string message;
};

/// What to tell the user about `error`, whoever threw it.
Failure explain(const std::exception& error);

}  // namespace dspk
