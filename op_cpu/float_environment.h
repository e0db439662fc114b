// MindSpore's graph threads flush subnormals, and any library may change the rounding direction.
#ifndef MS_CAST_V3_CPU_FLOAT_ENVIRONMENT_H
#define MS_CAST_V3_CPU_FLOAT_ENVIRONMENT_H

#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace ms_cast_v3 {

// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing. The caller
// gets its own settings and exception flags back.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

#if defined(__x86_64__)
  DefaultFloatEnvironment() : saved_(_mm_getcsr()) { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatEnvironment() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#elif defined(__aarch64__)
  // Not fesetenv: it leaves the default-NaN and alternative half-precision bits as they are.
  DefaultFloatEnvironment() {
    asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(control_), "=r"(flags_));
    if (control_ != 0) asm volatile("msr fpcr, xzr" ::: "memory");
  }
  ~DefaultFloatEnvironment() {
    if (control_ != 0) asm volatile("msr fpcr, %0" ::"r"(control_) : "memory");
    asm volatile("msr fpsr, %0" ::"r"(flags_) : "memory");
  }

 private:
  uint64_t control_, flags_;
#else
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_FLOAT_ENVIRONMENT_H
