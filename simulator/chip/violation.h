// What the simulated chip throws when a kernel breaks a rule.
#pragma once

#include <stdexcept>

namespace ms_cast_v3::sim {

// The message starts with the name of the call at fault.
class __attribute__((visibility("default"))) Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ms_cast_v3::sim
