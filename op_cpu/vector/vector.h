// The vector layer that every kernel is written over.
//
// Vectors are the compiler's own (GCC and Clang vector extensions), so arithmetic, comparisons and
// `mask ? a : b` need no wrapper. A target's header adds only what operators cannot say; portable.h
// defines what each of those primitives means.
//
// All of it lives in the variant's namespace. Kernels must not call inline functions from outside
// it, the standard library's included: the linker keeps one copy, which could be the AVX2 one.
#ifndef MS_CAST_V3_CPU_VECTOR_VECTOR_H
#define MS_CAST_V3_CPU_VECTOR_VECTOR_H

#if defined(MS_CAST_V3_VARIANT_AVX2)
#include "avx2.h"
#elif defined(MS_CAST_V3_VARIANT_NEON)
#include "neon.h"
#else
#include "portable.h"
#endif

#endif  // MS_CAST_V3_CPU_VECTOR_VECTOR_H
