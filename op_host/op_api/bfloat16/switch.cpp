#include "switch.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "earlier_plans.h"
#include "mindspore_hook.h"

namespace ms_cast_v3::bfloat16 {
namespace {

std::atomic<bool> is_enabled = false;

// A hidden row of bfloat16 alone fails aloud. One that protects float32 would be missed in silence.
std::vector<std::string> NamesThatMustBeOurs() {
  std::vector<std::string> names;
  if (earlier_plans::WereMade()) names.push_back("CanUsePTACache");
  for (const Row* row : Row::All()) {
    if (row->claim == Claim::kWide) names.push_back(row->name);
  }
  return names;
}

void Enable(bool is_loading) {
  if (IsEnabled()) return;
  if (!earlier_plans::AreAllKnown()) {
    throw std::runtime_error("more than " + std::to_string(earlier_plans::kLimit) +
                             " float32 products were planned before it, and the framework may "
                             "repeat them unprotected; enable it at the start of the program");
  }
  for (const std::string& name : NamesThatMustBeOurs()) {
    if (const std::string other = nested::EarlierVendorWith(name.c_str()); !other.empty()) {
      throw std::runtime_error(other + " answers " + name +
                               " first; put ms_cast_v3 first on ASCEND_CUSTOM_OPP_PATH");
    }
    // MindSpore cannot be asked while it is loading us.
    if (!is_loading) mindspore_hook::RequireFoundHere(name.c_str());
  }
  mindspore_hook::TakeSingleOperators();
  is_enabled = true;
}

const char* TryToEnable(bool is_loading) {
  static std::mutex lock;
  static std::string& reason = *new std::string;
  const std::lock_guard<std::mutex> guard(lock);
  try {
    Enable(is_loading);
    return nullptr;
  } catch (const std::exception& error) {
    return (reason = error.what()).c_str();
  }
}

// MindSpore loads vendor libraries as it starts the device, before it prepares any operator.
__attribute__((constructor)) void OnLoad() {
  mindspore_hook::WatchAttributes();
  const char* const setting = std::getenv("MS_CAST_V3_BFLOAT16");
  if (setting == nullptr || std::strcmp(setting, "1") != 0) return;
  if (const char* reason = TryToEnable(true)) {
    std::fprintf(stderr, "ms-cast-v3 run: bfloat16 cannot be enabled: %s.\n", reason);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

bool IsEnabled() { return is_enabled; }

}  // namespace ms_cast_v3::bfloat16

const char* MsCastV3EnableBfloat16() { return ms_cast_v3::bfloat16::TryToEnable(false); }
