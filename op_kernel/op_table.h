// Generated from op_proto/operators.yaml by scripts/generate_table.py. Do not edit.
// clang-format off
#ifndef MS_CAST_V3_OP_TABLE_H
#define MS_CAST_V3_OP_TABLE_H

namespace ms_cast_v3 {

// Numbered as ge::DataType and aclDataType.
enum class DType : int {
  kBool = 12,
  kInt8 = 2,
  kUint8 = 4,
  kInt16 = 6,
  kInt32 = 3,
  kInt64 = 9,
  kFloat16 = 1,
  kBfloat16 = 27,
  kFloat32 = 0,
  kFloat64 = 11,
  kFloat8E4m3fn = 36,
  kFloat8E5m2 = 35,
};

enum class Kind : int { kBool, kSigned, kUnsigned, kFloat };

enum class Specials : int { kNone, kIeee, kNanOnly };

// Numbered as AscendC::RoundMode.
enum class Rounding : int {
  kDefault = -1,
  kNone = 0,
  kRint = 1,
  kFloor = 2,
  kCeil = 3,
  kRound = 4,
  kTrunc = 5,
  kOdd = 6,
};

constexpr Rounding kDefaultToInteger = Rounding::kTrunc;
constexpr Rounding kDefaultToFloat = Rounding::kRint;

constexpr unsigned kMaxRank = 8;

}  // namespace ms_cast_v3

// X(DType, name, Kind, bytes, digits, bias, Specials, the spelling in DTYPE_<TENSOR>)
#define MS_CAST_V3_TYPES(X) \
  X(kBool, "bool", kBool, 1, 1, 0, kNone, bool) \
  X(kInt8, "int8", kSigned, 1, 7, 0, kNone, int8_t) \
  X(kUint8, "uint8", kUnsigned, 1, 8, 0, kNone, uint8_t) \
  X(kInt16, "int16", kSigned, 2, 15, 0, kNone, int16_t) \
  X(kInt32, "int32", kSigned, 4, 31, 0, kNone, int32_t) \
  X(kInt64, "int64", kSigned, 8, 63, 0, kNone, int64_t) \
  X(kFloat16, "float16", kFloat, 2, 11, 15, kIeee, half) \
  X(kBfloat16, "bfloat16", kFloat, 2, 8, 127, kIeee, bfloat16_t) \
  X(kFloat32, "float32", kFloat, 4, 24, 127, kIeee, float) \
  X(kFloat64, "float64", kFloat, 8, 53, 1023, kIeee, double) \
  X(kFloat8E4m3fn, "float8_e4m3fn", kFloat, 1, 4, 7, kNanOnly, float8_e4m3_t) \
  X(kFloat8E5m2, "float8_e5m2", kFloat, 1, 3, 15, kIeee, float8_e5m2_t)

// X(Rounding, name, the name as a token for entry names, the Rounding of its rule)
#define MS_CAST_V3_ROUND_MODES(X) \
  X(kNone, "none", none, kRint) \
  X(kRint, "rint", rint, kRint) \
  X(kFloor, "floor", floor, kFloor) \
  X(kCeil, "ceil", ceil, kCeil) \
  X(kRound, "round", round, kRound) \
  X(kTrunc, "trunc", trunc, kTrunc) \
  X(kOdd, "odd", odd, kOdd)

// X(Rounding)
#define MS_CAST_V3_RULES(X) \
  X(kRint) \
  X(kFloor) \
  X(kCeil) \
  X(kRound) \
  X(kTrunc) \
  X(kOdd)

// X(Rounding, for the rules that can round to an integer)
#define MS_CAST_V3_INTEGER_RULES(X) \
  X(kRint) \
  X(kFloor) \
  X(kCeil) \
  X(kRound) \
  X(kTrunc)

// X(name)
#define MS_CAST_V3_CHIPS(X) \
  X("ascend310p") \
  X("ascend910b")

// For chip.h. Kernels need these in #if, as a chip's compiler lacks the other's API.
#define MS_CAST_V3_KERNELS_ON(aicore) ((aicore) == 200 || (aicore) == 220)
#define MS_CAST_V3_PADDED_COPY_ON(aicore) ((aicore) == 220)
#define MS_CAST_V3_WIDE_CONVERSIONS_ON(aicore) ((aicore) == 220)
#define MS_CAST_V3_SHIFTS_ON(aicore) ((aicore) == 220)
#define MS_CAST_V3_SEPARATE_VECTOR_CORES_ON(aicore) ((aicore) == 220)
#define MS_CAST_V3_EXACT_CANCELLATION_ON(aicore) ((aicore) == 220)
#define MS_CAST_V3_BFLOAT16_ON(aicore) ((aicore) == 220)

// X(source, target, accepted modes: bit n stands for Rounding n; kDefault is always taken)
#define MS_CAST_V3_CAST_COMBINATIONS(X) \
  X(kBool, kInt8, 0x7F) \
  X(kBool, kUint8, 0x7F) \
  X(kBool, kInt16, 0x7F) \
  X(kBool, kInt32, 0x7F) \
  X(kBool, kInt64, 0x7F) \
  X(kBool, kFloat16, 0x7F) \
  X(kBool, kBfloat16, 0x7F) \
  X(kBool, kFloat32, 0x7F) \
  X(kInt8, kBool, 0x7F) \
  X(kInt8, kUint8, 0x7F) \
  X(kInt8, kInt16, 0x7F) \
  X(kInt8, kInt32, 0x7F) \
  X(kInt8, kInt64, 0x7F) \
  X(kInt8, kFloat16, 0x7F) \
  X(kInt8, kBfloat16, 0x7F) \
  X(kInt8, kFloat32, 0x7F) \
  X(kUint8, kBool, 0x7F) \
  X(kUint8, kInt8, 0x7F) \
  X(kUint8, kInt16, 0x7F) \
  X(kUint8, kInt32, 0x7F) \
  X(kUint8, kInt64, 0x7F) \
  X(kUint8, kFloat16, 0x7F) \
  X(kUint8, kBfloat16, 0x7F) \
  X(kUint8, kFloat32, 0x7F) \
  X(kInt16, kBool, 0x7F) \
  X(kInt16, kInt8, 0x7F) \
  X(kInt16, kUint8, 0x7F) \
  X(kInt16, kInt32, 0x7F) \
  X(kInt16, kInt64, 0x7F) \
  X(kInt16, kFloat16, 0x03) \
  X(kInt16, kBfloat16, 0x03) \
  X(kInt16, kFloat32, 0x7F) \
  X(kInt32, kBool, 0x7F) \
  X(kInt32, kInt8, 0x7F) \
  X(kInt32, kUint8, 0x7F) \
  X(kInt32, kInt16, 0x7F) \
  X(kInt32, kInt64, 0x7F) \
  X(kInt32, kFloat16, 0x03) \
  X(kInt32, kBfloat16, 0x03) \
  X(kInt32, kFloat32, 0x03) \
  X(kInt64, kBool, 0x7F) \
  X(kInt64, kInt8, 0x7F) \
  X(kInt64, kUint8, 0x7F) \
  X(kInt64, kInt16, 0x7F) \
  X(kInt64, kInt32, 0x7F) \
  X(kInt64, kFloat16, 0x03) \
  X(kInt64, kBfloat16, 0x03) \
  X(kInt64, kFloat32, 0x03) \
  X(kFloat16, kBool, 0x7F) \
  X(kFloat16, kInt8, 0x3F) \
  X(kFloat16, kUint8, 0x3F) \
  X(kFloat16, kInt16, 0x3F) \
  X(kFloat16, kInt32, 0x3F) \
  X(kFloat16, kInt64, 0x3F) \
  X(kFloat16, kBfloat16, 0x7F) \
  X(kFloat16, kFloat32, 0x7F) \
  X(kFloat16, kFloat64, 0x7F) \
  X(kBfloat16, kBool, 0x7F) \
  X(kBfloat16, kInt8, 0x3F) \
  X(kBfloat16, kUint8, 0x3F) \
  X(kBfloat16, kInt16, 0x3F) \
  X(kBfloat16, kInt32, 0x3F) \
  X(kBfloat16, kInt64, 0x3F) \
  X(kBfloat16, kFloat16, 0x7F) \
  X(kBfloat16, kFloat32, 0x7F) \
  X(kBfloat16, kFloat64, 0x7F) \
  X(kFloat32, kBool, 0x7F) \
  X(kFloat32, kInt8, 0x3F) \
  X(kFloat32, kUint8, 0x3F) \
  X(kFloat32, kInt16, 0x3F) \
  X(kFloat32, kInt32, 0x3F) \
  X(kFloat32, kInt64, 0x3F) \
  X(kFloat32, kFloat16, 0x7F) \
  X(kFloat32, kBfloat16, 0x7F) \
  X(kFloat32, kFloat64, 0x7F) \
  X(kFloat64, kBool, 0x7F) \
  X(kFloat64, kInt8, 0x3F) \
  X(kFloat64, kUint8, 0x3F) \
  X(kFloat64, kInt16, 0x3F) \
  X(kFloat64, kInt32, 0x3F) \
  X(kFloat64, kInt64, 0x3F) \
  X(kFloat64, kFloat16, 0x7F) \
  X(kFloat64, kBfloat16, 0x7F) \
  X(kFloat64, kFloat32, 0x7F) \
  X(kFloat8E4m3fn, kFloat16, 0x7F) \
  X(kFloat8E4m3fn, kBfloat16, 0x7F) \
  X(kFloat8E4m3fn, kFloat32, 0x7F) \
  X(kFloat8E5m2, kFloat16, 0x7F) \
  X(kFloat8E5m2, kBfloat16, 0x7F) \
  X(kFloat8E5m2, kFloat32, 0x7F) \
  X(kBool, kBool, 0x7F) \
  X(kInt8, kInt8, 0x7F) \
  X(kUint8, kUint8, 0x7F) \
  X(kInt16, kInt16, 0x7F) \
  X(kInt32, kInt32, 0x7F) \
  X(kInt64, kInt64, 0x7F) \
  X(kFloat16, kFloat16, 0x7F) \
  X(kBfloat16, kBfloat16, 0x7F) \
  X(kFloat32, kFloat32, 0x7F) \
  X(kFloat64, kFloat64, 0x7F)

// X(the same columns)
#define MS_CAST_V3_CAST_INTERNAL_PAIRS(X) \
  X(kInt64, kFloat64, 0x03)

// X(the same columns, for each device binary)
#define MS_CAST_V3_CAST_BINARIES(X) \
  X(kBool, kInt8, 0x7F) \
  X(kBool, kUint8, 0x7F) \
  X(kBool, kInt16, 0x7F) \
  X(kBool, kInt32, 0x7F) \
  X(kBool, kInt64, 0x7F) \
  X(kBool, kFloat16, 0x7F) \
  X(kBool, kBfloat16, 0x7F) \
  X(kBool, kFloat32, 0x7F) \
  X(kInt8, kBool, 0x7F) \
  X(kInt8, kUint8, 0x7F) \
  X(kInt8, kInt16, 0x7F) \
  X(kInt8, kInt32, 0x7F) \
  X(kInt8, kInt64, 0x7F) \
  X(kInt8, kFloat16, 0x7F) \
  X(kInt8, kBfloat16, 0x7F) \
  X(kInt8, kFloat32, 0x7F) \
  X(kUint8, kBool, 0x7F) \
  X(kUint8, kInt8, 0x7F) \
  X(kUint8, kInt16, 0x7F) \
  X(kUint8, kInt32, 0x7F) \
  X(kUint8, kInt64, 0x7F) \
  X(kUint8, kFloat16, 0x7F) \
  X(kUint8, kBfloat16, 0x7F) \
  X(kUint8, kFloat32, 0x7F) \
  X(kInt16, kBool, 0x7F) \
  X(kInt16, kInt8, 0x7F) \
  X(kInt16, kUint8, 0x7F) \
  X(kInt16, kInt32, 0x7F) \
  X(kInt16, kInt64, 0x7F) \
  X(kInt16, kFloat16, 0x03) \
  X(kInt16, kBfloat16, 0x03) \
  X(kInt16, kFloat32, 0x7F) \
  X(kInt32, kBool, 0x7F) \
  X(kInt32, kInt8, 0x7F) \
  X(kInt32, kUint8, 0x7F) \
  X(kInt32, kInt16, 0x7F) \
  X(kInt32, kInt64, 0x7F) \
  X(kInt32, kFloat16, 0x03) \
  X(kInt32, kBfloat16, 0x03) \
  X(kInt32, kFloat32, 0x03) \
  X(kInt64, kBool, 0x7F) \
  X(kInt64, kInt8, 0x7F) \
  X(kInt64, kUint8, 0x7F) \
  X(kInt64, kInt16, 0x7F) \
  X(kInt64, kInt32, 0x7F) \
  X(kInt64, kFloat16, 0x03) \
  X(kInt64, kBfloat16, 0x03) \
  X(kInt64, kFloat32, 0x03) \
  X(kFloat16, kBool, 0x7F) \
  X(kFloat16, kInt8, 0x3F) \
  X(kFloat16, kUint8, 0x3F) \
  X(kFloat16, kInt16, 0x3F) \
  X(kFloat16, kInt32, 0x3F) \
  X(kFloat16, kInt64, 0x3F) \
  X(kFloat16, kBfloat16, 0x7F) \
  X(kFloat16, kFloat32, 0x7F) \
  X(kFloat16, kFloat64, 0x7F) \
  X(kBfloat16, kBool, 0x7F) \
  X(kBfloat16, kInt8, 0x3F) \
  X(kBfloat16, kUint8, 0x3F) \
  X(kBfloat16, kInt16, 0x3F) \
  X(kBfloat16, kInt32, 0x3F) \
  X(kBfloat16, kInt64, 0x3F) \
  X(kBfloat16, kFloat16, 0x7F) \
  X(kBfloat16, kFloat32, 0x7F) \
  X(kBfloat16, kFloat64, 0x7F) \
  X(kFloat32, kBool, 0x7F) \
  X(kFloat32, kInt8, 0x3F) \
  X(kFloat32, kUint8, 0x3F) \
  X(kFloat32, kInt16, 0x3F) \
  X(kFloat32, kInt32, 0x3F) \
  X(kFloat32, kInt64, 0x3F) \
  X(kFloat32, kFloat16, 0x7F) \
  X(kFloat32, kBfloat16, 0x7F) \
  X(kFloat32, kFloat64, 0x7F) \
  X(kFloat64, kBool, 0x7F) \
  X(kFloat64, kInt8, 0x3F) \
  X(kFloat64, kUint8, 0x3F) \
  X(kFloat64, kInt16, 0x3F) \
  X(kFloat64, kInt32, 0x3F) \
  X(kFloat64, kInt64, 0x3F) \
  X(kFloat64, kFloat16, 0x7F) \
  X(kFloat64, kBfloat16, 0x7F) \
  X(kFloat64, kFloat32, 0x7F) \
  X(kBool, kBool, 0x7F) \
  X(kInt8, kInt8, 0x7F) \
  X(kUint8, kUint8, 0x7F) \
  X(kInt16, kInt16, 0x7F) \
  X(kInt32, kInt32, 0x7F) \
  X(kInt64, kInt64, 0x7F) \
  X(kFloat16, kFloat16, 0x7F) \
  X(kBfloat16, kBfloat16, 0x7F) \
  X(kFloat32, kFloat32, 0x7F) \
  X(kFloat64, kFloat64, 0x7F) \
  X(kInt64, kFloat64, 0x03)

// X(DType, name, the name as a token for entry names, the DType that carries it)
#define MS_CAST_V3_CARRIED_TYPES(X) \
  X(kFloat8E4m3fn, "float8_e4m3fn", float8_e4m3fn, kUint8) \
  X(kFloat8E5m2, "float8_e5m2", float8_e5m2, kUint8)

// X(DType, the DType that the device decodes it to)
#define MS_CAST_V3_WIDENED_TYPES(X) \
  X(kFloat8E4m3fn, kFloat16) \
  X(kFloat8E5m2, kFloat16)

// X(source, target)
#define MS_CAST_V3_SCALED_CASTS(X) \
  X(kInt8, kFloat16) \
  X(kInt8, kBfloat16) \
  X(kInt8, kFloat32) \
  X(kFloat16, kFloat16) \
  X(kFloat16, kBfloat16) \
  X(kFloat16, kFloat32) \
  X(kBfloat16, kFloat16) \
  X(kBfloat16, kBfloat16) \
  X(kBfloat16, kFloat32) \
  X(kFloat32, kFloat16) \
  X(kFloat32, kBfloat16) \
  X(kFloat32, kFloat32) \
  X(kFloat8E4m3fn, kFloat16) \
  X(kFloat8E4m3fn, kBfloat16) \
  X(kFloat8E4m3fn, kFloat32) \
  X(kFloat8E5m2, kFloat16) \
  X(kFloat8E5m2, kBfloat16) \
  X(kFloat8E5m2, kFloat32)

// X(x, scale, y)
#define MS_CAST_V3_SCALED_CAST_BINARIES(X) \
  X(kInt8, kFloat32, kFloat16) \
  X(kInt8, kFloat32, kBfloat16) \
  X(kInt8, kFloat32, kFloat32) \
  X(kFloat16, kFloat32, kFloat16) \
  X(kFloat16, kFloat32, kBfloat16) \
  X(kFloat16, kFloat32, kFloat32) \
  X(kBfloat16, kFloat32, kFloat16) \
  X(kBfloat16, kFloat32, kBfloat16) \
  X(kBfloat16, kFloat32, kFloat32) \
  X(kFloat32, kFloat32, kFloat16) \
  X(kFloat32, kFloat32, kBfloat16) \
  X(kFloat32, kFloat32, kFloat32) \
  X(kUint8, kFloat32, kFloat16) \
  X(kUint8, kFloat32, kBfloat16) \
  X(kUint8, kFloat32, kFloat32)

// X(DType)
#define MS_CAST_V3_MOD_TYPES(X) \
  X(kInt8) \
  X(kUint8) \
  X(kInt16) \
  X(kInt32) \
  X(kInt64) \
  X(kFloat16) \
  X(kBfloat16) \
  X(kFloat32) \
  X(kFloat64)

// X(x, for each binary of NarrowOperand)
#define MS_CAST_V3_NARROWED_TYPES(X) \
  X(kBfloat16) \
  X(kFloat32)

// X(product, y, for each binary of WidenProduct)
#define MS_CAST_V3_WIDENED_PRODUCTS(X) \
  X(kFloat16, kBfloat16) \
  X(kFloat16, kFloat32) \
  X(kFloat32, kBfloat16) \
  X(kFloat32, kFloat32)

#endif  // MS_CAST_V3_OP_TABLE_H
