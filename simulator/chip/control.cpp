// The calls that move no data: buffers, queues, events and the launch's parameters.
#include <cstring>

#include "simulator/chip/core.h"

namespace ms_cast_v3::sim {

void OpenPipe(void* pipe) {
  Core& core = Core::During("TPipe");
  core.queues.Open();
  core.open_pipe = pipe;
}

void* CurrentPipe() { return Core::Current().open_pipe; }

void ClosePipe() noexcept { Core::Current().queues.Close(); }

int InitQueue(Event filled, int depth, int64_t buffers, int64_t bytes) {
  return Core::Calling("InitBuffer").queues.InitQueue(filled, depth, buffers, bytes);
}

int InitPlainBuffer(int64_t bytes) { return Core::Calling("InitBuffer").queues.InitPlain(bytes); }

Local PlainTensor(int buffer, Type type) {
  return Core::During("TBuf::Get").queues.PlainTensor(buffer, type);
}

Local AllocTensor(int queue, Type type) {
  return Core::Calling("AllocTensor").queues.Alloc(queue, type);
}

void EnQue(int queue, const Local& tensor) { Core::Calling("EnQue").queues.EnQue(queue, tensor); }

Local DeQue(int queue, Type type) { return Core::Calling("DeQue").queues.DeQue(queue, type); }

void FreeTensor(int queue, const Local& tensor) {
  Core::Calling("FreeTensor").queues.Free(queue, tensor);
}

int FetchEventId(Event event) { return Core::During("FetchEventID").pipes.FetchEventId(event); }

int AllocEventId(Event event) { return Core::During("AllocEventID").pipes.AllocEventId(event); }

void ReleaseEventId(Event event, int64_t id) {
  Core::During("ReleaseEventID").pipes.ReleaseEventId(event, id);
}

void SetFlag(Event event, int64_t id) {
  Pipes& pipes = Core::During("SetFlag").pipes;
  pipes.RequireHandedOut(event, id);
  pipes.SetFlag(event, static_cast<int>(id));
}

void WaitFlag(Event event, int64_t id) {
  Pipes& pipes = Core::During("WaitFlag").pipes;
  pipes.RequireHandedOut(event, id);
  pipes.WaitFlag(event, static_cast<int>(id));
}

void Barrier(Pipe pipe) { Core::During("PipeBarrier").pipes.Barrier(pipe); }

void BarrierAll() { Core::During("PipeBarrier").pipes.BarrierAll(); }

int64_t BlockIndex() { return Core::Current().index; }

void ReadTiling(const void* address, void* tiling, uint64_t bytes) {
  Core& core = Core::During("GET_TILING_DATA");
  const std::vector<uint8_t>& data = core.launch.tiling;
  if (address != data.data()) Fail("the address is not the kernel's tiling argument");
  if (bytes != data.size()) Fail("reads %lu bytes, but tiling wrote %zu", bytes, data.size());
  core.timeline.Issue(core.launch.model.global_access_cycles * CeilDiv(bytes, kLineBytes));
  std::memcpy(tiling, address, bytes);
}

bool TilingKeyIs(uint64_t key) {
  Core& core = Core::Current();
  const bool matches = key == core.launch.tiling_key;
  core.key_matched = core.key_matched.value_or(false) || matches;
  return matches;
}

void DeclareKernelType(const char* name) {
  const ChipSpec& spec = Core::During("KERNEL_TASK_TYPE_DEFAULT").spec;
  if (std::strcmp(name, spec.kernel_type) != 0) {
    Fail("a vector kernel for %s is %s, not %s", spec.soc, spec.kernel_type, name);
  }
}

}  // namespace ms_cast_v3::sim
