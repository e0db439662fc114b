# The one table of types, round modes, chips and operators. Python reads it at run time; C++ reads
# op_kernel/op_table.h, which `python scripts/generate_table.py` writes from it.

# cann: the number in ge::DataType and aclDataType.  ge: the enumerator's name.
# c_type: what CANN's kernel compiler puts in DTYPE_<TENSOR>.
# digits: binary digits held exactly (a float's hidden bit included, a sign bit not).
# roles: whether a cast may read the type, and whether it may write it.
# carrier: the type that holds its bits on the device, where older releases of CANN lack it. There
#   ScaledCast reads it, told so by src_type, and CastV3 does not.
# widens_to: a type that holds it exactly. The device decodes to that, and converts from there.
# Floats also have a bias, and specials, which says what the top exponent holds:
#   ieee: infinity and NaN.  nan_only: ordinary values, but for a NaN with every bit set.
types:
  bool:     {cann: 12, ge: DT_BOOL,    c_type: bool,       kind: bool,     bytes: 1, digits: 1,  roles: [source, target], aliases: [bool_]}
  int8:     {cann: 2,  ge: DT_INT8,    c_type: int8_t,     kind: signed,   bytes: 1, digits: 7,  roles: [source, target], aliases: [i8]}
  uint8:    {cann: 4,  ge: DT_UINT8,   c_type: uint8_t,    kind: unsigned, bytes: 1, digits: 8,  roles: [source, target], aliases: [u8]}
  int16:    {cann: 6,  ge: DT_INT16,   c_type: int16_t,    kind: signed,   bytes: 2, digits: 15, roles: [source, target], aliases: [i16]}
  int32:    {cann: 3,  ge: DT_INT32,   c_type: int32_t,    kind: signed,   bytes: 4, digits: 31, roles: [source, target], aliases: [i32]}
  int64:    {cann: 9,  ge: DT_INT64,   c_type: int64_t,    kind: signed,   bytes: 8, digits: 63, roles: [source, target], aliases: [i64]}
  float16:  {cann: 1,  ge: DT_FLOAT16, c_type: half,       kind: float,    bytes: 2, digits: 11, roles: [source, target], aliases: [fp16, f16, half],   bias: 15,   specials: ieee}
  bfloat16: {cann: 27, ge: DT_BF16,    c_type: bfloat16_t, kind: float,    bytes: 2, digits: 8,  roles: [source, target], aliases: [bf16],              bias: 127,  specials: ieee}
  float32:  {cann: 0,  ge: DT_FLOAT,   c_type: float,      kind: float,    bytes: 4, digits: 24, roles: [source, target], aliases: [fp32, f32, float],  bias: 127,  specials: ieee}
  float64:  {cann: 11, ge: DT_DOUBLE,  c_type: double,     kind: float,    bytes: 8, digits: 53, roles: [source, target], aliases: [fp64, f64, double], bias: 1023, specials: ieee}
  float8_e4m3fn: {cann: 36, ge: DT_FLOAT8_E4M3FN, c_type: float8_e4m3_t, kind: float, bytes: 1, digits: 4, roles: [source], aliases: [e4m3fn, float8e4m3fn], bias: 7,  specials: nan_only, carrier: uint8, widens_to: float16}
  float8_e5m2:   {cann: 35, ge: DT_FLOAT8_E5M2,   c_type: float8_e5m2_t, kind: float, bytes: 1, digits: 3, roles: [source], aliases: [e5m2, float8e5m2],     bias: 15, specials: ieee,     carrier: uint8, widens_to: float16}

# cann: the number in AscendC::RoundMode.  rule: the mode whose rule it follows.
# targets: the kinds of type that it can round to.
round_modes:
  none:  {cann: 0, cann_name: CAST_NONE,  rule: rint,  targets: [integer, float]}
  rint:  {cann: 1, cann_name: CAST_RINT,  rule: rint,  targets: [integer, float]}
  floor: {cann: 2, cann_name: CAST_FLOOR, rule: floor, targets: [integer, float]}
  ceil:  {cann: 3, cann_name: CAST_CEIL,  rule: ceil,  targets: [integer, float]}
  round: {cann: 4, cann_name: CAST_ROUND, rule: round, targets: [integer, float]}
  trunc: {cann: 5, cann_name: CAST_TRUNC, rule: trunc, targets: [integer, float]}
  odd:   {cann: 6, cann_name: CAST_ODD,   rule: odd,   targets: [float]}

# What the operator's default, -1, means for each kind of target.
default_rules: {integer: trunc, float: rint}

# aicore: the kernel compiler's __CCE_AICORE__.  products: the widest type of a matrix product.
# Kernels ask for a capability, never for a chip:
#   padded_copy: DMA can move a length that is not whole blocks (DataCopyPad).
#   wide_conversions: Cast has int64, rounds floats in place, and defines NaN and infinity as integers.
#   shifts: the vector unit has ShiftLeft and ShiftRight.
#   separate_vector_cores: a kernel has to ask for the vector cores alone.
#   exact_cancellation: x - x is +0, as in IEEE 754.
#   bfloat16: CANN's own operators take that type.
chips:
  ascend310p: {aicore: 200, products: float16, capabilities: []}
  ascend910b: {aicore: 220, products: float32, capabilities: [padded_copy, wide_conversions, shifts, separate_vector_cores, exact_cancellation, bfloat16]}

operators:
  CastV3:
    inputs: [x]
    outputs: [y]
    attributes:
      dst_type:   {type: int}
      round_mode: {type: int, default: -1}
      saturate:   {type: bool, default: false}
    # One row a source type. A type with both roles also casts to itself.
    pairs:
      bool:     {base: [int8, uint8, int16, int32, float16, float32],       extended: [int64, bfloat16]}
      int8:     {base: [bool, uint8, int16, int32, float16, float32],       extended: [int64, bfloat16]}
      uint8:    {base: [bool, int8, int16, int32, float16, float32],        extended: [int64, bfloat16]}
      int16:    {base: [bool, int8, uint8, int32, float16, float32],        extended: [int64, bfloat16]}
      int32:    {base: [bool, int8, uint8, int16, float16, float32],        extended: [int64, bfloat16]}
      int64:    {base: [bool, int32, float16, float32],                     extended: [int8, uint8, int16, bfloat16]}
      float16:  {base: [bool, int8, uint8, int16, int32, float32],          extended: [int64, bfloat16], float64: [float64]}
      bfloat16: {base: [bool, int8, uint8, int16, int32, float16, float32], extended: [int64],           float64: [float64]}
      float32:  {base: [bool, int8, uint8, int16, int32, float16],          extended: [int64, bfloat16], float64: [float64]}
      float64:  {float64: [bool, int8, uint8, int16, int32, int64, float16, bfloat16, float32]}
      float8_e4m3fn: {float8: [float16, bfloat16, float32]}
      float8_e5m2:   {float8: [float16, bfloat16, float32]}
    # Kernels that only fmod uses, to promote its operands.
    internal_pairs: [[int64, float64]]

  ScaledCast:
    inputs: [x, scale]
    outputs: [y]
    attributes:
      dst_type:      {type: int}
      src_type:      {type: int, default: -1}  # -1: the type of x
      block_rows:    {type: int, default: 1}
      block_columns: {type: int, default: 1}
      saturate:      {type: bool, default: false}
    sources: [int8, float16, bfloat16, float32, float8_e4m3fn, float8_e5m2]
    scale: float32
    targets: [float16, bfloat16, float32]

  # Not named Mod: a vendor package's op type replaces CANN's own for the whole process.
  ModV3:
    inputs: [x1, x2]
    outputs: [y]
    attributes: {}
    # Both operands and the result have the same type.
    types: [int8, uint8, int16, int32, int64, float16, bfloat16, float32, float64]

  # The two halves of a protected product, on [batches, rows, columns]. Shifts and units are int32
  # exponents of two, [batches or 1, length or 1]; an input that is absent has one element.
  NarrowOperand:
    inputs: [x, shifts, least]
    outputs: [y, units]  # y is float16
    attributes:
      by_columns: {type: bool, default: false}
      pad_to:     {type: int, default: 1}  # 1 or 16
    sources: [bfloat16, float32]

  WidenProduct:
    inputs: [product, row_units, column_units, bias]  # bias is float32
    outputs: [y]
    attributes:
      dst_type: {type: int}
      rows:     {type: int}  # of y, which leaves out the product's padding
      columns:  {type: int}
    sources: [float16, float32]
    targets: [bfloat16, float32]
