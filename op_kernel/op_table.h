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
};

enum class Kind : int { kBool, kSigned, kUnsigned, kFloat };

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

}  // namespace ms_cast_v3

// X(DType, name, Kind, bytes, digits, the spelling in DTYPE_<TENSOR>)
#define MS_CAST_V3_TYPES(X) \
  X(kBool, "bool", kBool, 1, 1, bool) \
  X(kInt8, "int8", kSigned, 1, 7, int8_t) \
  X(kUint8, "uint8", kUnsigned, 1, 8, uint8_t) \
  X(kInt16, "int16", kSigned, 2, 15, int16_t) \
  X(kInt32, "int32", kSigned, 4, 31, int32_t) \
  X(kInt64, "int64", kSigned, 8, 63, int64_t) \
  X(kFloat16, "float16", kFloat, 2, 11, half) \
  X(kBfloat16, "bfloat16", kFloat, 2, 8, bfloat16_t) \
  X(kFloat32, "float32", kFloat, 4, 24, float) \
  X(kFloat64, "float64", kFloat, 8, 53, double)

// X(Rounding, name)
#define MS_CAST_V3_ROUND_MODES(X) \
  X(kNone, "none") \
  X(kRint, "rint") \
  X(kFloor, "floor") \
  X(kCeil, "ceil") \
  X(kRound, "round") \
  X(kTrunc, "trunc") \
  X(kOdd, "odd")

// X(DType)
#define MS_CAST_V3_CAST_TYPES(X) \
  X(kBool) \
  X(kInt8) \
  X(kUint8) \
  X(kInt16) \
  X(kInt32) \
  X(kInt64) \
  X(kFloat16) \
  X(kBfloat16) \
  X(kFloat32)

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
  X(kBfloat16, kBool, 0x7F) \
  X(kBfloat16, kInt8, 0x3F) \
  X(kBfloat16, kUint8, 0x3F) \
  X(kBfloat16, kInt16, 0x3F) \
  X(kBfloat16, kInt32, 0x3F) \
  X(kBfloat16, kInt64, 0x3F) \
  X(kBfloat16, kFloat16, 0x7F) \
  X(kBfloat16, kFloat32, 0x7F) \
  X(kFloat32, kBool, 0x7F) \
  X(kFloat32, kInt8, 0x3F) \
  X(kFloat32, kUint8, 0x3F) \
  X(kFloat32, kInt16, 0x3F) \
  X(kFloat32, kInt32, 0x3F) \
  X(kFloat32, kInt64, 0x3F) \
  X(kFloat32, kFloat16, 0x7F) \
  X(kFloat32, kBfloat16, 0x7F) \
  X(kBool, kBool, 0x7F) \
  X(kInt8, kInt8, 0x7F) \
  X(kUint8, kUint8, 0x7F) \
  X(kInt16, kInt16, 0x7F) \
  X(kInt32, kInt32, 0x7F) \
  X(kInt64, kInt64, 0x7F) \
  X(kFloat16, kFloat16, 0x7F) \
  X(kBfloat16, kBfloat16, 0x7F) \
  X(kFloat32, kFloat32, 0x7F)

// X(the same columns)
#define MS_CAST_V3_CAST_INTERNAL_PAIRS(X) \
  X(kFloat64, kFloat16, 0x03) \
  X(kFloat64, kBfloat16, 0x03)

#define MS_CAST_V3_CAST_BINARIES(X) \
  MS_CAST_V3_CAST_COMBINATIONS(X) MS_CAST_V3_CAST_INTERNAL_PAIRS(X)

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

#endif  // MS_CAST_V3_OP_TABLE_H
