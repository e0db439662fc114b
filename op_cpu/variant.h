// Each file in kernels/ is compiled once per variant, into the namespace MS_CAST_V3_VARIANT.
// This is how the rest of the library reaches the one in use.
#ifndef MS_CAST_V3_CPU_VARIANT_H
#define MS_CAST_V3_CPU_VARIANT_H

#if defined(__x86_64__)
#define MS_CAST_V3_NATIVE_VARIANT avx2
#elif defined(__aarch64__)
#define MS_CAST_V3_NATIVE_VARIANT neon
#else
#define MS_CAST_V3_NATIVE_VARIANT portable
#endif

// Declares functions that every variant defines. Use it inside namespace ms_cast_v3.
#define MS_CAST_V3_PER_VARIANT(...)     \
  namespace MS_CAST_V3_NATIVE_VARIANT { \
  __VA_ARGS__                           \
  }                                     \
  namespace portable {                  \
  __VA_ARGS__                           \
  }

// The function of that name in the variant in use.
#define MS_CAST_V3_DISPATCH(function)                                                    \
  (::ms_cast_v3::UsesNativeVariant() ? ::ms_cast_v3::MS_CAST_V3_NATIVE_VARIANT::function \
                                     : ::ms_cast_v3::portable::function)

namespace ms_cast_v3 {

bool UsesNativeVariant();

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_VARIANT_H
