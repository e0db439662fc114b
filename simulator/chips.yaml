# The simulated chips. These facts are kept apart from op_proto/operators.yaml, so that they check it.
#
# aicore: the kernel compiler's __CCE_AICORE__.  soc_version: its number in platform_ascendc.
# usable_ub_bytes: where the API's own scratch area starts.
# ddr_bytes_per_cycle, l2_bytes_per_cycle: the rates of CANN's platform files, read as for one core.
# gather_mask_field: the most that GatherMask's repeat count and repeat stride can hold.
#
# capabilities:
#   bfloat16: the compiler has that type.
#   padded_copy: DataCopyPad.
#   shifts: ShiftLeft and ShiftRight.
#   empty_instructions: zero lanes or repeats are documented to do nothing.
#   gather_every_lane: GatherMask's pattern 7.
#   wrapping_integers: integer overflow wraps. Without this it gives garbage.
#   ieee_floats: infinity, NaN, subnormals and the sign of zero are defined, and half overflows to
#     infinity. Without this they give garbage, and half saturates.
#   total_integer_casts: NaN converts to 0, and so does a negative value to an unsigned type.
#
# conversions: Cast's modes from each type to each type. N none, R rint, F floor, C ceil, A away,
#   Z trunc, O odd. Int32 to Half is left out: a register scales it, with an unspecified precision.

ascend310p:  # a 310P3
  aicore: 200
  soc_version: 2
  kernel_type: KERNEL_TYPE_AICORE
  cores: 8
  reported_ub_bytes: 262144
  usable_ub_bytes: 253952
  library_workspace_bytes: 2097152
  ddr_bytes_per_cycle: 17
  l2_bytes_per_cycle: 114
  gather_mask_field: 255
  capabilities: []
  conversions:
    Int8: {Half: N}
    Uint8: {Half: N}
    Int16: {Half: N}
    Int32: {Int16: N, Float: N}
    Half: {Int8: NFCAZ, Uint8: NFCAZ, Int16: R, Int32: RFCAZ, Float: N}
    Float: {Int32: RFCAZ, Half: "NO"}

ascend910b:  # a 910B1
  aicore: 220
  soc_version: 1
  kernel_type: KERNEL_TYPE_AIV_ONLY
  cores: 48
  reported_ub_bytes: 196352
  usable_ub_bytes: 188416
  library_workspace_bytes: 16777216
  ddr_bytes_per_cycle: 32
  l2_bytes_per_cycle: 86  # It reads at 110.
  gather_mask_field: 65535
  capabilities: [bfloat16, padded_copy, shifts, empty_instructions, gather_every_lane,
                 wrapping_integers, ieee_floats, total_integer_casts]
  conversions:
    Int8: {Half: N}
    Uint8: {Half: N}
    Int16: {Half: NRFCAZ, Float: N}
    Int32: {Int16: N, Int64: N, Float: NRFCAZ}
    Int64: {Int32: N, Float: RFCAZ}
    Half: {Int8: NRFCAZ, Uint8: NRFCAZ, Int16: RFCAZ, Int32: RFCAZ, Float: N}
    Bfloat16: {Int32: RFCAZ, Float: N}
    Float: {Int16: RFCAZ, Int32: RFCAZ, Int64: RFCAZ, Half: NRFCAZO, Bfloat16: RFCAZ, Float: RFCAZ}
