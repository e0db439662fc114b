#include "simulator/chip/noise.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace ms_cast_v3::sim {
namespace {

constexpr int kStartingPoints = 1 << 14;

uint64_t SplitMix(uint64_t& state) {
  uint64_t mixed = state += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

}  // namespace

// A window at a seeded place in one fixed pool, so that lane loops only load their garbage.
const uint32_t* Noise::Draw() {
  static const std::vector<uint32_t> pool = [] {
    std::vector<uint32_t> words(kStartingPoints + kWords);
    uint64_t state = 0;
    for (uint32_t& word : words) word = static_cast<uint32_t>(SplitMix(state));
    return words;
  }();
  return pool.data() + SplitMix(state_) % kStartingPoints;
}

void Noise::Fill(uint8_t* bytes, int64_t count) {
  constexpr int64_t kWindowBytes = kWords * sizeof(uint32_t);
  for (int64_t done = 0; done < count; done += kWindowBytes) {
    std::memcpy(bytes + done, Draw(), std::min(kWindowBytes, count - done));
  }
}

}  // namespace ms_cast_v3::sim
