// Seeded garbage, for every lane whose value no vendor source specifies.
#pragma once

#include <cstdint>

namespace ms_cast_v3::sim {

class Noise {
 public:
  static constexpr int kWords = 2048;

  explicit Noise(uint64_t seed) : state_(seed) {}

  // kWords random words.
  const uint32_t* Draw();
  void Fill(uint8_t* bytes, int64_t count);

 private:
  uint64_t state_;
};

}  // namespace ms_cast_v3::sim
