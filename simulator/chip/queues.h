// TPipe's buffers and queues. They set and wait for the same events as the vendor's.
#pragma once

#include <deque>
#include <vector>

#include "simulator/chip/unified_buffer.h"

namespace ms_cast_v3::sim {

class Queues {
 public:
  Queues(UnifiedBuffer& ub, Pipes& pipes) : ub_(ub), pipes_(pipes) {}

  void Open();
  void Close() { open_ = false; }
  // What TPipe's destructor does, and the check that every tensor was freed.
  void Drain();

  int InitQueue(Event filled, int depth, int64_t buffers, int64_t bytes);
  int InitPlain(int64_t bytes);
  Local PlainTensor(int buffer, Type type) const;
  Local TensorAt(int64_t address, Type type) const;

  Local Alloc(int queue, Type type);
  void EnQue(int queue, const Local& tensor);
  Local DeQue(int queue, Type type);
  void Free(int queue, const Local& tensor);

  // The kernel must hold the tensor, and its first `bytes` bytes must exist.
  void RequireInside(const char* role, const Local& tensor, int64_t bytes) const;

 private:
  static constexpr int kNone = -1;

  enum class State { kFree, kHeld, kQueued };
  struct Buffer {
    int64_t address;
    int64_t bytes;
    int queue;
    State state;
    uint32_t allocation = 0;
    int event_id = kNone;  // Of the flag that EnQue or FreeTensor has set.
  };
  struct Queue {
    Event filled;
    Event freed;
    size_t depth;
    int first_buffer;
    int buffers;
    int cursor = 0;
    std::deque<int> waiting = {};
  };

  int AddBuffer(int64_t bytes, int queue, State state);
  Queue& QueueAt(int queue);
  Buffer& HeldBuffer(int queue, const Local& tensor);
  Local TensorOf(int buffer, Type type) const;
  void Signal(Buffer& buffer, Event event);
  void Await(Buffer& buffer, Event event);

  UnifiedBuffer& ub_;
  Pipes& pipes_;
  bool open_ = false;
  std::vector<Buffer> buffers_;
  std::vector<Queue> queues_;
};

}  // namespace ms_cast_v3::sim
