#include "simulator/chip/queues.h"

namespace ms_cast_v3::sim {
namespace {

constexpr size_t kMaxBuffers = 64;
constexpr int kMaxBuffersPerPosition = 8;

}  // namespace

void Queues::Open() {
  if (open_ || !buffers_.empty()) Fail("a kernel may have only one TPipe");
  open_ = true;
}

void Queues::Drain() {
  for (Buffer& buffer : buffers_) {
    if (buffer.queue == kNone) continue;
    if (buffer.state != State::kFree) {
      Fail("the tensor at UB address %ld is never freed", buffer.address);
    }
    Await(buffer, queues_[buffer.queue].freed);
  }
}

int Queues::AddBuffer(int64_t bytes, int queue, State state) {
  RequireRange("the length", bytes, 1, UINT32_MAX);
  if (buffers_.size() == kMaxBuffers) Fail("a kernel may have only %zu buffers", kMaxBuffers);
  bytes = RoundUp(bytes, kBlockBytes);
  buffers_.push_back({ub_.Reserve(bytes), bytes, queue, state});
  return static_cast<int>(buffers_.size()) - 1;
}

int Queues::InitQueue(Event filled, int depth, int64_t buffers, int64_t bytes) {
  RequireRange("the number of buffers", buffers, 1, kMaxBuffers);
  int64_t at_position = buffers;
  for (const Queue& other : queues_) {
    if (other.filled.from == filled.from) at_position += other.buffers;
  }
  if (at_position > kMaxBuffersPerPosition) {
    Fail("a position may have only %d queue buffers", kMaxBuffersPerPosition);
  }
  const int queue = static_cast<int>(queues_.size());
  queues_.push_back({filled, Event{filled.to, filled.from}, static_cast<size_t>(depth),
                     static_cast<int>(buffers_.size()), static_cast<int>(buffers)});
  for (int64_t i = 0; i < buffers; ++i) AddBuffer(bytes, queue, State::kFree);
  return queue;
}

int Queues::InitPlain(int64_t bytes) { return AddBuffer(bytes, kNone, State::kHeld); }

Local Queues::TensorOf(int index, Type type) const {
  const Buffer& buffer = buffers_[index];
  return {type, index, buffer.allocation, buffer.address, buffer.address + buffer.bytes};
}

Local Queues::PlainTensor(int buffer, Type type) const {
  if (buffer == kNone) Fail("the TBuf has had no InitBuffer");
  return TensorOf(buffer, type);
}

Local Queues::TensorAt(int64_t address, Type type) const {
  for (int index = 0; index < static_cast<int>(buffers_.size()); ++index) {
    Local tensor = TensorOf(index, type);
    if (address < tensor.address || address >= tensor.end) continue;
    tensor.address = address;
    return tensor;
  }
  return {type};
}

void Queues::RequireInside(const char* role, const Local& tensor, int64_t bytes) const {
  if (tensor.buffer == kNone) Fail("%s is not in any buffer", role);
  if (!open_) Fail("%s is used after its TPipe was destroyed", role);
  const Buffer& buffer = buffers_[tensor.buffer];
  if (buffer.state == State::kFree || buffer.allocation != tensor.allocation) {
    Fail("%s is used after FreeTensor", role);
  }
  if (buffer.state == State::kQueued) Fail("%s is used between EnQue and DeQue", role);
  if (tensor.address + bytes > tensor.end) {
    Fail("%s reaches outside its tensor: %ld bytes of %ld", role, bytes,
         tensor.end - tensor.address);
  }
}

Queues::Queue& Queues::QueueAt(int queue) {
  if (queue == kNone) Fail("the queue has had no InitBuffer");
  return queues_[queue];
}

Queues::Buffer& Queues::HeldBuffer(int queue, const Local& tensor) {
  RequireInside("the tensor", tensor, 0);
  if (buffers_[tensor.buffer].queue != queue) Fail("the tensor is not from this queue");
  return buffers_[tensor.buffer];
}

void Queues::Signal(Buffer& buffer, Event event) {
  buffer.event_id = pipes_.AllocEventId(event);
  pipes_.SetFlag(event, buffer.event_id);
}

void Queues::Await(Buffer& buffer, Event event) {
  if (buffer.event_id == kNone) return;
  pipes_.WaitFlag(event, buffer.event_id);
  pipes_.ReleaseEventId(event, buffer.event_id);
  buffer.event_id = kNone;
}

Local Queues::Alloc(int index, Type type) {
  Queue& queue = QueueAt(index);
  for (int tried = 0; tried < queue.buffers; ++tried) {
    const int candidate = queue.first_buffer + queue.cursor;
    queue.cursor = (queue.cursor + 1) % queue.buffers;
    Buffer& buffer = buffers_[candidate];
    if (buffer.state != State::kFree) continue;
    Await(buffer, queue.freed);
    buffer.state = State::kHeld;
    ++buffer.allocation;
    ub_.Forget(buffer.address, buffer.bytes);
    return TensorOf(candidate, type);
  }
  Fail("all %d buffers of the queue are in use, so the core would hang", queue.buffers);
}

void Queues::EnQue(int index, const Local& tensor) {
  Queue& queue = QueueAt(index);
  Buffer& buffer = HeldBuffer(index, tensor);
  if (queue.waiting.size() == queue.depth) Fail("the queue is full at depth %zu", queue.depth);
  Signal(buffer, queue.filled);
  buffer.state = State::kQueued;
  queue.waiting.push_back(tensor.buffer);
}

Local Queues::DeQue(int index, Type type) {
  Queue& queue = QueueAt(index);
  if (queue.waiting.empty()) Fail("the queue is empty");
  const int first = queue.waiting.front();
  queue.waiting.pop_front();
  Await(buffers_[first], queue.filled);
  buffers_[first].state = State::kHeld;
  return TensorOf(first, type);
}

void Queues::Free(int index, const Local& tensor) {
  const Event freed = QueueAt(index).freed;
  Buffer& buffer = HeldBuffer(index, tensor);
  Signal(buffer, freed);
  buffer.state = State::kFree;
}

}  // namespace ms_cast_v3::sim
