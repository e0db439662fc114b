#include "switch.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "../checks.h"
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

// Asking MindSpore makes it choose its operator libraries, if it has not yet.
void Enable(bool asks_mindspore) {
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
    if (asks_mindspore) mindspore_hook::RequireFoundHere(name.c_str());
  }
  mindspore_hook::TakeSingleOperators();
  is_enabled = true;
}

const char* Try(const std::function<void()>& work) {
  static std::mutex lock;
  static std::string& reason = *new std::string;
  const std::lock_guard<std::mutex> guard(lock);
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return (reason = error.what()).c_str();
  }
}

void EnableOrExit() {
  if (IsEnabled()) return;
  if (const char* reason = Try([] { Enable(false); })) {
    std::fprintf(stderr, "ms-cast-v3 run: bfloat16 cannot be enabled: %s.\n", reason);
    std::_Exit(EXIT_FAILURE);
  }
}

bool IsAsked() {
  static const char* const setting = std::getenv("MS_CAST_V3_BFLOAT16");
  return setting != nullptr && *setting != '\0';
}

__attribute__((constructor)) void OnLoad() {
  mindspore_hook::WatchAttributes();
  if (IsAsked() && !mindspore_hook::HasMindSpore()) EnableOrExit();
}

}  // namespace

bool IsEnabled() { return is_enabled; }

void RequireEnabledIfAsked() {
  if (IsEnabled() || !IsAsked()) return;
  Refuse(
      "`ms-cast-v3 run` reaches Python through PYTHONPATH, which this process lost or ignores; "
      "add to that variable rather than replace it, and leave out Python's -I, -E and -S");
}

}  // namespace ms_cast_v3::bfloat16

const char* MsCastV3EnableBfloat16() {
  using namespace ms_cast_v3::bfloat16;
  return Try([] { Enable(true); });
}

const char* MsCastV3EnableBfloat16WithTheDevice() {
  using namespace ms_cast_v3::bfloat16;
  return Try([] { mindspore_hook::BeforeTheDeviceStarts(EnableOrExit); });
}
