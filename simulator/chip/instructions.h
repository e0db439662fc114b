// The simulated core's entry points. The templates in simulator/ascendc only forward to these, so
// kernels compile quickly. Numbers arrive as int64_t, before the narrowing that the device's
// signatures would apply, so that an overflow can be reported. Each function throws Violation.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace ms_cast_v3::sim {

enum class Type : uint8_t {
  kBool,
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kHalf,
  kBfloat16,
  kFloat,
};

// Numbered as AscendC::RoundMode and AscendC::CMPMODE.
enum class Round : uint8_t { kNone, kRint, kFloor, kCeil, kAway, kTrunc, kOdd };
enum class Comparison : uint8_t { kLess, kGreater, kEqual, kAtMost, kAtLeast, kUnequal };

enum class Pipe : uint8_t { kScalar, kVector, kMte2, kMte3 };

struct Event {
  Pipe from;
  Pipe to;
};

// A LocalTensor: UB bytes [address, end) of a buffer, during one of its allocations.
struct Local {
  Type type;
  int buffer = -1;
  uint32_t allocation = 0;
  int64_t address = 0;
  int64_t end = 0;
};

// Strides are in blocks, and matter only in the repeat form.
struct Operand {
  Local tensor;
  int64_t block_stride = 1;
  int64_t repeat_stride = 8;
};

// Which lanes an instruction works on: `lanes` in all, or the first `lanes` of each repeat.
struct Extent {
  enum Form { kCount, kRepeats } form;
  int64_t lanes;
  int64_t repeats = 0;
};

// A tensor operand or, if `scalar` is set, one value of the operand's type for all lanes.
struct Source {
  Operand operand;
  const void* scalar = nullptr;
};

enum class Operation : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kMulAdd,  // dst += a * b
  kAnd,
  kOr,
  kShiftLeft,
  kShiftRight,
};

// Vector instructions. `call` is the API's name.
void Compute(const char* call, Operation, const Operand& dst, const Operand& a, const Source& b,
             const Extent&);
void Duplicate(const Operand& dst, const void* value, const Extent&);
void Convert(const Local& dst, const Local& src, Round, int64_t count);
void CompareScalar(const Local& dst, const Local& src, const void* value, Comparison,
                   int64_t count);
// The greatest lane of each block, packed. `dst_stride` counts one repeat's results.
void BlockMaxima(const Local& dst, int64_t dst_stride, const Operand& src, const Extent&);
uint64_t GatherMask(const Local& dst, const Operand& src, int64_t pattern, bool counter_mode,
                    int64_t repeats);
void ResetMask();
void Gather(const Local& dst, const Local& src, const Local& offsets, int64_t base, int64_t count);

// The UB addresses of TransDataTo5HD's 16 blocks.
struct BlockList {
  const uint64_t* addresses;
  int64_t repeat_stride;
};
void TransposeBlocks(Type, const BlockList& dst, const BlockList& src, int64_t repeats);

// Copies. Lengths and gaps are in bytes.
struct Bursts {
  int64_t count;
  int64_t bytes;
  int64_t src_gap = 0;
  int64_t dst_gap = 0;
};
struct Padding {
  int64_t left;  // In elements.
  int64_t right;
  const void* value;  // Null leaves the padding unspecified.
};
void CopyIn(const Local& dst, const void* src, int64_t bytes);
void CopyOut(void* dst, const Local& src, int64_t bytes);
void CopyIn(const Local& dst, const void* src, const Bursts&);
void CopyOut(void* dst, const Local& src, const Bursts&);
void CopyInPadded(const Local& dst, const void* src, const Bursts&, const Padding&);
void CopyOutPadded(void* dst, const Local& src, const Bursts&);

// The scalar unit.
void LoadLocal(const Local&, int64_t index, void* value);
void StoreLocal(const Local&, int64_t index, const void* value);
void LoadGlobal(const void* address, Type, void* value);
void StoreGlobal(void* address, Type, const void* value);
void FlushCache(const void* address, bool entire_cache);
uint16_t HalfFromScalar(float value);
float ScalarFromHalf(uint16_t bits);

// Buffers and queues. A queue or a plain buffer is named by the number that its Init returns.
void OpenPipe(void* pipe);
void* CurrentPipe();
void ClosePipe() noexcept;
int InitQueue(Event filled, int depth, int64_t buffers, int64_t bytes);
int InitPlainBuffer(int64_t bytes);
Local PlainTensor(int buffer, Type);
Local AllocTensor(int queue, Type);
void EnQue(int queue, const Local&);
Local DeQue(int queue, Type);
void FreeTensor(int queue, const Local&);

// Synchronisation.
int FetchEventId(Event);
int AllocEventId(Event);
void ReleaseEventId(Event, int64_t id);
void SetFlag(Event, int64_t id);
void WaitFlag(Event, int64_t id);
void Barrier(Pipe);
void BarrierAll();

// The launch.
int64_t BlockIndex();

void ReadTiling(const void* address, void* tiling, uint64_t bytes);
bool TilingKeyIs(uint64_t key);
void DeclareKernelType(const char* name);

// What a kernel library exports, as `ms_cast_v3_kernels`: an entry for each type combination.
struct KernelEntry {
  int types[5];  // CANN's numbers: inputs, then outputs.
  void (*run)(uint8_t** arguments);
};
struct KernelTable {
  const char* soc;
  int tensors;
  int count;
  const KernelEntry* entries;
};

}  // namespace ms_cast_v3::sim

#pragma GCC visibility pop
