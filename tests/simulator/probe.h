// Shorthand for the small kernels that test the simulator. The one input and the output are bytes.
#pragma once

#include "kernel_operator.h"

// Snippets put several statements on a line.
#pragma GCC diagnostic ignored "-Wmisleading-indentation"

using namespace AscendC;

using i16 = int16_t;
using i32 = int32_t;

inline thread_local GM_ADDR input_address;
inline thread_local GM_ADDR output_address;

template <typename T>
GlobalTensor<T> Global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<T*>(address));
  return tensor;
}

template <typename T = i16>
GlobalTensor<T> In() {
  return Global<T>(input_address);
}

template <typename T = i16>
GlobalTensor<T> Out() {
  return Global<T>(output_address);
}

template <typename U, typename T>
LocalTensor<U> As(const LocalTensor<T>& tensor) {
  return tensor.template ReinterpretCast<U>();
}

inline void Drain() { PipeBarrier<PIPE_ALL>(); }

template <HardEvent kEvent>
void Sync() {
  const TEventID id = GetTPipePtr()->FetchEventID(kEvent);
  SetFlag<kEvent>(id);
  WaitFlag<kEvent>(id);
}

// A new buffer that holds no values.
template <typename T = i16>
LocalTensor<T> Fresh(int lanes = 256) {
  TBuf<> buffer;
  GetTPipePtr()->InitBuffer(buffer, lanes * sizeof(T));
  return buffer.Get<T>();
}

// A new buffer of zeros, with every pipe idle.
template <typename T = i16>
LocalTensor<T> Zeros(int lanes = 256) {
  const LocalTensor<T> tensor = Fresh<T>(lanes);
  Duplicate(As<i16>(tensor), i16{0}, lanes * sizeof(T) / 2);
  Drain();
  return tensor;
}

template <TPosition kPosition = TPosition::VECIN, int kDepth = 1>
TQue<kPosition, kDepth> NewQueue(int buffers = 1, int bytes = 512) {
  TQue<kPosition, kDepth> queue;
  GetTPipePtr()->InitBuffer(queue, buffers, bytes);
  return queue;
}

// The input's row of `lanes` lanes.
template <typename T>
LocalTensor<T> Load(int row, int lanes) {
  const LocalTensor<T> tensor = Fresh<T>(lanes);
  DataCopy(tensor, In<T>()[row * lanes], lanes);
  Drain();
  return tensor;
}

template <typename T>
void Store(const LocalTensor<T>& tensor, int lanes) {
  Drain();
  DataCopy(Out<T>(), tensor, lanes);
}
