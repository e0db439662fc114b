#include "settings.h"

#include <atomic>
#include <cstdlib>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "api.h"
#include "error.h"
#include "variant.h"

#define MS_CAST_V3_QUOTE(name) #name
#define MS_CAST_V3_NAME_OF(macro) MS_CAST_V3_QUOTE(macro)
#define MS_CAST_V3_NATIVE_NAME MS_CAST_V3_NAME_OF(MS_CAST_V3_NATIVE_VARIANT)

namespace ms_cast_v3 {
namespace {

bool ProcessorRunsNativeVariant() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  unsigned eax, ebx, ecx, edx;  // Older compilers' __builtin_cpu_supports does not know F16C.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

const bool native_available = ProcessorRunsNativeVariant();
std::atomic<bool> native_in_use{native_available};
std::atomic<int> requested_threads{0};

const char* SetThreadsFromText(const char* text) {
  char* end;
  const long count = std::strtol(text, &end, 10);
  const bool valid = *end == '\0' && count >= 0 && count <= kMaxThreads;
  return ms_cast_v3_set_threads(valid ? static_cast<int>(count) : -1);
}

// The complaint about a variable, or nothing. An empty variable counts as unset.
std::string Apply(const char* variable, const char* (*set)(const char*)) {
  const char* value = std::getenv(variable);
  const char* error = value != nullptr && *value != '\0' ? set(value) : nullptr;
  return error == nullptr ? "" : std::string(variable) + "='" + value + "': " + error;
}

// Runs as the library loads. The message is never freed, since threads may outlive main().
const char* ReadEnvironment() {
  std::string error = Apply("MS_CAST_V3_CPU_VARIANT", ms_cast_v3_set_variant);
  if (error.empty()) error = Apply("MS_CAST_V3_NUM_THREADS", SetThreadsFromText);
  return error.empty() ? nullptr : (new std::string(error))->c_str();
}

const char* const environment_error = ReadEnvironment();

}  // namespace

bool UsesNativeVariant() { return native_in_use.load(std::memory_order_relaxed); }

int RequestedThreads() { return requested_threads.load(std::memory_order_relaxed); }

}  // namespace ms_cast_v3

using namespace ms_cast_v3;

const char* ms_cast_v3_check_environment() { return environment_error; }

const char* ms_cast_v3_variants() {
  return native_available ? MS_CAST_V3_NATIVE_NAME " portable" : "portable";
}

const char* ms_cast_v3_variant() {
  return UsesNativeVariant() ? MS_CAST_V3_NATIVE_NAME : "portable";
}

const char* ms_cast_v3_set_variant(const char* name) {
  const bool native = native_available && std::string(name) == MS_CAST_V3_NATIVE_NAME;
  if (!native && std::string(name) != "portable") {
    return Fail(std::string("the variant must be one that this processor runs: ") +
                ms_cast_v3_variants());
  }
  native_in_use = native;
  return nullptr;
}

const char* ms_cast_v3_set_threads(int count) {
  if (count < 0 || count > kMaxThreads) {
    return Fail("the thread count must be a whole number from 1 to " + std::to_string(kMaxThreads) +
                ", or 0 to follow CPU affinity");
  }
  requested_threads = count;
  return nullptr;
}
