// The table's types as compile-time constants. C++11: kernels, host and CPU code all include it.
#ifndef MS_CAST_V3_OP_TYPES_H
#define MS_CAST_V3_OP_TYPES_H

#include "op_table.h"

namespace ms_cast_v3 {

template <DType kType>
struct TypeTraits;

#define MS_CAST_V3_TRAITS(type, name, kind, bytes, digits, bias, specials, c_type) \
  template <>                                                                      \
  struct TypeTraits<DType::type> {                                                 \
    static constexpr Kind kKind = Kind::kind;                                      \
    static constexpr int kBytes = bytes;                                           \
    static constexpr int kDigits = digits;                                         \
    static constexpr int kBias = bias;                                             \
    static constexpr Specials kSpecials = Specials::specials;                      \
  };
MS_CAST_V3_TYPES(MS_CAST_V3_TRAITS)
#undef MS_CAST_V3_TRAITS

// The type of a device tensor that holds kSrc, and the type that the device decodes kSrc to. For
// most types both are kSrc itself.
template <DType kSrc>
struct Carrier {
  static constexpr DType kType = kSrc;
};
template <DType kSrc>
struct Widened {
  static constexpr DType kType = kSrc;
};

#define MS_CAST_V3_SPECIALISE(Trait, type, other) \
  template <>                                     \
  struct Trait<DType::type> {                     \
    static constexpr DType kType = DType::other;  \
  };
#define MS_CAST_V3_CARRIER(type, name, token, carrier) MS_CAST_V3_SPECIALISE(Carrier, type, carrier)
#define MS_CAST_V3_WIDENED(type, wide) MS_CAST_V3_SPECIALISE(Widened, type, wide)
MS_CAST_V3_CARRIED_TYPES(MS_CAST_V3_CARRIER)
MS_CAST_V3_WIDENED_TYPES(MS_CAST_V3_WIDENED)
#undef MS_CAST_V3_WIDENED
#undef MS_CAST_V3_CARRIER
#undef MS_CAST_V3_SPECIALISE

// A cast's options, resolved: `mode` is one of MS_CAST_V3_RULES.
struct CastSpec {
  Rounding mode;
  bool saturate;
};

// DTYPE_X may spell a type that the chip's compiler lacks (bfloat16_t on the 310P), so it is only
// ever pasted into a name: MS_CAST_V3_DTYPE_OF(DTYPE_X) is the DType. Some compilers define half as
// a macro, so the table's spellings are expanded before pasting, as DTYPE_X has to be.
#define MS_CAST_V3_SPELLED(c_type) kSpelled_##c_type
#define MS_CAST_V3_DTYPE_OF(c_type) ::ms_cast_v3::MS_CAST_V3_SPELLED(c_type)

#define MS_CAST_V3_SPELLING(type, name, kind, bytes, digits, bias, specials, c_type) \
  constexpr DType MS_CAST_V3_SPELLED(c_type) = DType::type;
MS_CAST_V3_TYPES(MS_CAST_V3_SPELLING)
#undef MS_CAST_V3_SPELLING

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_OP_TYPES_H
