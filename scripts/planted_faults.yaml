# Faults for plant_faults.py, by file. Each is [text that the file holds once, its replacement,
# "module: keywords"]: the device test_<module>.py, narrowed by pytest's -k, must then fail.

op_kernel/tile/streams.h:
  stale cache before a short read:
    - "FlushScalarCache(memory_);\n    for (uint32_t i = 0; i < tile.count; ++i) buffer"
    - "for (uint32_t i = 0; i < tile.count; ++i) buffer"
    - &short "cast_memory: short_length and 310p-int16-int32"
  stale cache before a short write: ["FlushScalarCache(memory_);  // A stale", "// A stale", *short]
  stores left in the cache: ["buffer.GetValue(i));\n    FlushScalarCache(memory_);", "buffer.GetValue(i));", *short]
  stale cache before staging: ["FlushScalarCache(memory);", "", "mod_shapes: each_form and 310p-float32"]
  no barrier between unaligned tiles: ["% kBlockBytes != 0) AscendC", "% kBlockBytes == 99) AscendC", &tiles "cast_memory: around_a_tile and 310p-int16-int32"]
  no barrier before the window: ["        AscendC::PipeBarrier<PIPE_MTE3>();\n", "", *short]
  the window starts late: ["memory_[window_first], tile.window);", "memory_[window_first + 1], tile.window);", *short]
  padding lanes are not filled: ["Pad(buffer, tile.whole + tile.window, tile.lanes);", "", *short]
  a padded copy writes a block: ["copy(1, tile.count * sizeof(T), 0, 0, 0);\n    AscendC::DataCopyPad(memory_", "copy(1, RoundUp<uint32_t>(tile.count * sizeof(T), 32), 0, 0, 0);\n    AscendC::DataCopyPad(memory_", "cast_memory: short_length and 910b-int16-int32"]
  a cast drops __gm__: ["    padding_ = padding;", "    padding_ = padding + 0 * *reinterpret_cast<T*>(address);", &language "device_language: 310p-ModV3"]

op_kernel/tile/loop.h:
  cores cut within a line: ["* plan.block_elements + shift;", "* plan.block_elements + 0 * shift;", *short]
  a last tile too short for a window: ["if (left > count && left - count < granule_) count -= granule_;", "", *tiles]
  a helper without __aicore__: ["__aicore__ inline T RoundUp", "inline T RoundUp", *language]
  unsigned to float: ["    next_ += count;", "    next_ += count + (static_cast<float>(count) < 0.0f);", *language]
  double arithmetic: ["    next_ += count;", "    next_ += count + (static_cast<int32_t>(count) * 0.5 < 0);", *language]
  std::max on a global:
    - "template <typename T>\n__aicore__ inline T RoundUp(T value, T multiple) {"
    - "}\n#include <algorithm>\nnamespace ms_cast_v3 {\ntemplate <typename T>\n__aicore__ inline T RoundUp(T value, T multiple) { multiple = std::max<uint32_t>(multiple, kQueueBuffers);"
    - *language

op_kernel/tile/slots.h:
  an input slot is refilled early: ["Synchronize<AscendC::HardEvent::V_MTE2>();", "", &full "cast_memory: full_tiles and 310p-int16-int32"]
  an output slot is reused early: ["EndDrain() { AscendC::SetFlag<kDrained>(drained_[computing_]); }", "EndDrain() { AscendC::SetFlag<kDrained>(drained_[computing_ ^ 1]); }", *full]
  a flag is left set: ["      AscendC::WaitFlag<kDrained>(drained_[slot]);\n", "", *full]
  a slot is refilled before it drains: ["Synchronize<AscendC::HardEvent::MTE3_MTE2>();", "", &forms "mod_shapes: each_form and 310p-float32"]
  padding overtakes a copy out: ["if (padded) Synchronize<AscendC::HardEvent::MTE3_V>();", "(void)padded;", "mod_shapes: 310p and float32"]

op_kernel/tile/operands.h:
  stale cache before the scalar operand: ["FlushScalarCache(memory);", "", *forms]
  a negative byte spills into its neighbour: ["static_cast<uint8_t>(value_) * 0x0101", "value_ * 0x0101", "mod_shapes: 310p-int8"]
  a scalar loses its high word: ["value_ >> 32", "value_ >> 63", "mod_shapes: 310p-int64"]

op_kernel/tile/broadcast_operand.h:
  a run is copied past the operand's end: ["run.first < latest ? run.first : latest", "run.first + 0 * latest", &slabs "mod_shapes: cross_rows and 310p"]
  no half before the floor: ["FloatOf(phase) + 0.5f", "FloatOf(phase)", "mod_shapes: 310p and (cross_rows or rows_of_every)"]
  the second slab is forgotten: ["if (footprint.run_count == 1) return;", "if (footprint.run_count <= 2) return;", *slabs]

op_kernel/vector/ops.h:
  no barrier after a conversion: ["mode, y.lanes);\n  VectorBarrier();", "mode, y.lanes);", &f32_f16 "cast_values: every_option and float32-float16"]
  a mask in the first repeat: ["Slice(y, y.lanes - kLanes, kLanes)", "Slice(y, 0, kLanes)", *f32_f16]
  too many repeats a call: ["kMostRepeats = 252", "kMostRepeats = 256", "cast_memory: full_tiles and 310p-int32-int16"]
  staggering without slack: [" && slack_bytes_ >= kRepeatBytes", "", "scratch: slack"]
  the last lanes are not compared: ["word < x.lanes / 64", "word < x.lanes / 64 - 1", "mod_values: 310p and (one_wide_lane or largest_quotient)"]

op_kernel/vector/shuffle.h:
  the mask stays off: ["AscendC::ResetMask();", "", "cast_values: every_option and int32-int16"]
  a single repeat keeps its strides: ["single = repeats == 1", "single = repeats == 0", *short]
  the zeros cover one matrix: ["detail::MatricesOf(high), 1,", "1, 1,", "cast_values: every_option and bfloat16-float32"]

op_kernel/convert/rounding.h:
  ties go away from zero: ["Add(x, x, (1 << (kDropped - 1)) - 1);", "Add(x, x, 1 << (kDropped - 1));", "cast_values: every_option and int16-bfloat16"]
  floor and ceil swap: ["if (mode == Rounding::kFloor)", "if (mode == Rounding::kCeil)", *f32_f16]
  odd loses a low bit: ["Add(spare, spare, kDroppedMask);", "Add(spare, spare, kDroppedMask - 1);", *f32_f16]

op_kernel/convert/formats.h:
  a bool's byte is taken as it is: ["Min(As<int16_t>(y), As<int16_t>(y), kPowerOfTwo<Float16, 0>);", "", "cast_values: every_option and bool-int32"]

op_kernel/convert/to_bool.h:
  minus zero is true: ["FloatFormat<kSrc>::kMagnitudeMask", "-1", "cast_values: every_option and float32-bool"]
  the high word is ignored: ["Condense(As<int32_t>(x), As<int16_t>(pairs));", "Fill(pairs, 0), Or(pairs, pairs, Reuse<int32_t>(x));", "cast_values: every_option and int64-bool"]

op_kernel/convert/float_narrowing.h:
  the chip is trusted to overflow: ["  Add(part, part, -Float32::kBinade);\n", "", *f32_f16]
  the 910B's overflow is not capped: ["Min(normal, normal, CeilingOf<Float16>(options.saturate) - Float16::kBinade);", "Min(normal, normal, kHasShifts ? kInt16Max : CeilingOf<Float16>(options.saturate) - Float16::kBinade);", *f32_f16]
  a NaN in the low half becomes infinity: ["  Or(work, work, low);\n  RestoreNan", "  Move(work, low);\n  RestoreNan", &f32_bf16 "cast_values: every_option and float32-bfloat16"]
  a NaN with a low half of 0x8000 is missed: ["  CastInPlace<half>(low);\n", "", *f32_bf16]
  bfloat16 does not saturate: ["if (saturate) Min(y, y, Bfloat16::kLargest);", "(void)saturate;", *f32_bf16]
  truncation can overflow: ["kOverflow - 1", "kOverflow", *f32_f16]
  half a unit stands in for less: ["-kSubnormalScale - 2", "-kSubnormalScale - 1", "cast_values: every_option and bfloat16-float16"]
  zero gains an exponent: ["Min(y, y, normalised);", "", &f16_bf16 "cast_values: every_option and float16-bfloat16"]
  a shift on the 310P's path truncates: ["(1 << kDropped));\n    CastInPlace<T>(exponent, AscendC::RoundMode::CAST_RINT);", "(1 << kDropped));\n    CastInPlace<T>(exponent, AscendC::RoundMode::CAST_TRUNC);", *f16_bf16]

op_kernel/convert/float_widening.h:
  infinity stays finite: ["Mul(work, work, -16 * kBinade);", "Mul(work, work, 0);", &f16_f32 "cast_values: every_option and float16-float32 and not bfloat"]
  zero becomes tiny: ["  Mul(low, low, work);\n", "", *f16_f32]

op_kernel/convert/float_to_integer.h:
  subnormals reach the chip: ["rank_of_zero + kPowerOfTwo<Format, -2>", "rank_of_zero", &f32_i32 "cast_values: every_option and float32-int32"]
  zero rounds up to one: ["    Mul(x, x, work);\n", "", *f32_i32]
  the first NaN saturates: ["kFirstNan = Format::kInfinity + 1", "kFirstNan = Format::kInfinity + 2", *f32_i32]
  infinity falls short of int32: ["Format::kLargest - kOne", "kPowerOfTwo<Format, 15> - kOne", "cast_values: every_option and float16-int32 and not bfloat"]
  a rest of 2^31 is one short: ["Max(work, low, kInt32Max - 1);", "Fill(work, kInt32Max - 1);", "cast_values: every_option and float32-int64"]
  a half stands in for a tiny value: ["kPowerOfTwo<Format, -2>", "kPowerOfTwo<Format, -1>", *f32_i32]
  2^62 is the ceiling: ["kPowerOfTwo<Format, 63>, kFirstNan, mode, room,", "kPowerOfTwo<Format, 62>, kFirstNan, mode, room,", "cast_values: every_option and float32-int64"]
  plus infinity wraps to zero: ["if (!options.saturate) Or(words, words, plus_infinity);", "", "cast_values: every_option and float16-int16 and not bfloat"]
  the limits of int64 are one short: ["  Sub(low, low, side);\n  Mul(side", "  Mul(side", "cast_values: every_option and float16-int64 and not bfloat"]

op_kernel/convert/integer_to_float.h:
  int64 rounds twice: ["Clamp(unit, unit, 1, 0x8000);", "Clamp(unit, unit, 1, 1);", &i64_f32 "cast_values: every_option and int64-float32"]
  the sticky bit may carry: ["terms.bottom, 0xFFFF)", "terms.bottom, 0x17FFF)", *i64_f32]
  an integer never reaches infinity: ["65504.0f : 32768.0f", "65504.0f : 32752.0f", "cast_values: every_option and int32-float16"]
  zero may be negative: ["And(y, y, As<int32_t>(value));", "Move(y, As<int32_t>(value));", *i64_f32]
  the bottom bits break no tie: ["Add(bottom, rest, bottom);", "Add(bottom, rest, 0.0f);", &i64_bf16 "cast_values: every_option and int64-bfloat16"]
  the error breaks no tie: ["Add(rest, bottom, terms.error);", "Add(rest, bottom, 0.0f);", *i64_bf16]
  the 910B rounds twice: ["Or(odd, above, below);", "Move(odd, above);", *i64_bf16]
  2^31 passes for an int32: ["Clamp(excess, condensed, kInt16Min, kInt16Max);", "Clamp(excess, condensed, kInt16Min, 0xFFFF);", "cast_values: every_option and int64-float16"]

op_kernel/convert/integer_to_integer.h:
  a negative half goes to uint8: ["if constexpr (kDst == DType::kUint8) Max", "if constexpr (kDst == DType::kBool) Max", "cast_values: every_option and int16-uint8"]
  the minimum is one short: ["Min(excess, excess, 0);", "Fill(excess, 0);", "cast_values: every_option and int64-int32"]

op_kernel/convert/plan.h:
  too little scratch: [": kSrc == DType::kBfloat16 ? 3 * kVector16 + kVector32", ": kSrc == DType::kBfloat16 ? 3 * kVector16", "cast_memory: declared_scratch and bfloat16-float16"]

op_kernel/convert/float64_narrowing.h:
  float64 rounds twice on its way to float16: ["{Rounding::kOdd, false}", "{Rounding::kRint, false}", "cast_values: every_option and float64-float16"]
  a subnormal result forgets the dropped bits: ["Min(dropped, dropped, words.high);", "Mul(words.high, words.high, -1), Max(words.high, words.high, -2), Min(words.high, words.high, -1), Add(words.high, words.high, 1), And(dropped, dropped, words.high);", "cast_values: every_option and float64-float32"]
  no carry into the high limb: ["Carry<Int64Limbs::kMiddleBits>(limbs.high,", "Carry<Int64Limbs::kMiddleBits>(piece,", "cast_values: every_option and float64-int64"]

op_kernel/convert/float64_widening.h:
  a subnormal is not normalised: ["Clamp(work, magnitude, 1, Float32::kBinade);", "Fill(work, Float32::kBinade);", "cast_values: every_option and float32-float64"]
  an int64 tie goes down: [" + (magnitude >> kDropped & 1)", "", "cast_values: int64_to_float64"]

op_kernel/convert/float8.h:
  e4m3fn's NaN is 480: ["    Max(y, y, work);\n", "", &plain "scaled_cast: plain_cast and e4m3fn-float16"]
  e4m3fn's zero takes any sign: ["    Max(y, y, 0);\n", "", *plain]

op_kernel/scaled_cast/exact_product.h:
  a subnormal product rounds twice: ["Add(tie, tie, error_sign);", "", &product "scaled_cast: round_once"]
  the error lacks its least term: ["  AddExactProduct(error, a, b);\n", "", *product]
  infinity times zero is infinite: ["Sub(excess, excess, nonzero);", "Add(excess, excess, -1);", "scaled_cast: edge_scales and float32-float32"]

op_kernel/scaled_cast/ordinary.h:
  a scale of 2^8 counts as bounded: ["? 7 : kBinades", "? 8 : kBinades", "scaled_cast: short_paths and e4m3fn-float16"]
  products may underflow: ["kTameBinades = 75", "kTameBinades = 80", "scaled_cast: (short_paths or limits) and float32-float32"]
  a negative scale keeps the sign: ["if (scales.MayBe(kNegative)) scales.Combine<Operation::kMul>(word, word, scales.signs);", "(void)scales;", "scaled_cast: zero_and_negative and bfloat16-float16"]

op_kernel/scaled_cast/lane_scales.h:
  every tile reuses the first one's scales: ["phase != last_phase_ ||", "", "scaled_cast: recur"]

op_kernel/product/narrow_lanes.h:
  a tiny value keeps its fraction: ["Mul(y, field, kept);", "Move(y, field);", "narrow_operand: every_kind"]

op_kernel/product/widen_lanes.h:
  a zero product is scaled: ["    ClearWhereZero(values, wide);\n", "", "widen_product: every_kind"]

op_kernel/scaled_cast/run_scales.h:
  an unaligned output keeps coarse scales: ["reinterpret_cast<uint64_t>(y) % kLineBytes == 0", "y != nullptr", &runs "scaled_cast: each_form"]

op_kernel/scaled_cast/run_walk.h:
  a row does not start a new block: ["position_[i] = within_block_[i] = offset_[i] = 0;", "position_[i] = offset_[i] = 0;", *runs]
  the window passes the last scale: ["if (first_ > scales_ - kScaleWindow) first_ = scales_ - kScaleWindow;", "", *runs]
  the window is read before it arrives: ["kScaleWindow);\n      Synchronize<AscendC::HardEvent::MTE2_S>();", "kScaleWindow);", *runs]

op_kernel/mod/instructions.h:
  Div is trusted to the last bit: ["kQuotientBias = 1.0f / (1 << 17)", "kQuotientBias = 0.0f", "mod_values: 310p and beside_multiples"]

op_kernel/mod/float_remainder.h:
  products are not exact: ["kPieceBits = 12", "kPieceBits = 13", &floats "mod_values: 310p and (float32 or one_exponent)"]
  the short path takes wider gaps: ["kWidestGap = kRoundBinades - kBinade", "kWidestGap = kRoundBinades + 2 * kBinade", *floats]
  the short path takes tiny divisors: ["kPowerOfTwo<Float32, -101>", "kPowerOfTwo<Float32, -120>", *floats]
  a small dividend keeps its stand-in: ["Min(remainder_, remainder_, magnitude_);", "", *floats]

op_kernel/mod/float16_remainder.h:
  a step too few: ["step < 4", "step < 3", &halves "mod_values: 310p and float16 and not bfloat16"]
  an infinite divisor counts as 65504: ["Mul(least, least, divisor);", "Fill(least, 0);", *halves]
  a negative rest stays: ["RoundInPlace(multiple, AscendC::RoundMode::CAST_CEIL);", "RoundInPlace(multiple, AscendC::RoundMode::CAST_RINT);", *halves]

op_kernel/convert/tame_float16.h:
  a subnormal reaches the chip: ["Clamp(room, magnitude, Float16::kBinade,", "Clamp(room, magnitude, Float16::kBinade - 1,", *halves]

op_kernel/mod/integer_remainder.h:
  one estimate is too few: ["reciprocal, spare);\n  SubtractMultiple(x, divisor, reciprocal, spare);", "reciprocal, spare);", "mod_values: 310p and int32"]
  no last correction: ["  And(spare, spare, divisor);", "  Fill(spare, 0);", "mod_values: 310p and int32"]

op_kernel/mod/scalar_remainder.h:
  an infinite divisor gives NaN: ["divisor_magnitude > kInfinity", "divisor_magnitude >= kInfinity", &doubles "mod_values: 310p and float64"]
  the long division overflows: ["kSpareBits = 62 -", "kSpareBits = 64 -", *doubles]
  the scalar unit does not wait: ["  Synchronize<AscendC::HardEvent::V_S>();\n", "", *doubles]

op_host/cast_v3_tiling.cpp:
  every mode gets the least scratch: ["options.mode == Rounding::kRint ?", "options.mode != Rounding::kOdd ?", "cast_memory: declared_scratch and float32-bfloat16"]
  the slack is not planned for: ["work.fixed_buffer_bytes = kScratchSlackBytes;", "", "cast_tiling: largest_that_fits and 310p"]

op_host/tiling_common.h:
  the API's scratch area is used: ["kLibraryBufferBytes = 8192", "kLibraryBufferBytes = 0", *full]
