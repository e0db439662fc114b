// Compares one cast with the oracle, on every variant. scripts/sweep.py drives it.
//
//   sweep check SRC DST MODE SATURATE STRIDE    every STRIDE-th block of 2^32 patterns
//   sweep print SRC DST MODE SATURATE FIRST...  the oracle's results for the blocks that start
//   there
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "op_cpu/api.h"
#include "oracle.h"

namespace ms_cast_v3 {
namespace {

constexpr uint32_t kBlock = 2048;

// A block of 64-bit patterns has one of these below: none, a sticky bit, float32's ties, and so on.
constexpr uint32_t kLowerHalves[] = {0,          1,          0x0FFFFFFF, 0x10000000,
                                     0x30000000, 0x80000000, 0xFFFFFFFF};

struct Options {
  int src, dst, mode, saturate;
  std::vector<uint64_t> numbers;
};

template <class Pattern, class Result>
int Check(const Options& options, const Oracle& oracle) {
  std::vector<std::string> variants;
  std::istringstream names(ms_cast_v3_variants());
  for (std::string name; names >> name;) variants.push_back(name);

  static Pattern x[kBlock];
  static Result expected[kBlock], got[kBlock];
  uint64_t compared = 0;
  for (uint64_t first = 0; first >> 32 == 0; first += kBlock * options.numbers[0]) {
    const uint32_t lower = kLowerHalves[first / kBlock % std::size(kLowerHalves)];
    for (uint32_t i = 0; i < kBlock; ++i) {
      x[i] = static_cast<Pattern>(sizeof(Pattern) == 8 ? (first + i) << 32 | lower : first + i);
    }
    oracle.Fill(x[0], kBlock, expected);
    for (const std::string& variant : variants) {
      ms_cast_v3_set_variant(variant.c_str());
      std::memset(got, 0x5A, sizeof got);
      const int64_t length = kBlock;
      const ms_cast_v3::Array y{got, 1, &length, nullptr};
      if (const char* error = ms_cast_v3_cast_array(nullptr, x, &y, options.src, options.dst,
                                                    options.mode, options.saturate)) {
        std::puts(error);
        return 1;
      }
      if (std::memcmp(got, expected, sizeof got) == 0) continue;
      for (uint32_t i = 0; i < kBlock; ++i) {
        if (got[i] == expected[i] || (oracle.IsNan(got[i]) && oracle.IsNan(expected[i]))) continue;
        std::printf("%s: 0x%" PRIX64 " gave 0x%" PRIX64 ", not 0x%" PRIX64 "\n", variant.c_str(),
                    uint64_t{x[i]}, uint64_t{got[i]}, uint64_t{expected[i]});
        return 1;
      }
    }
    compared += kBlock;
  }
  std::printf("%" PRIu64 " patterns right on %s\n", compared, ms_cast_v3_variants());
  return 0;
}

template <class Result>
int Run(bool print, const Options& options) {
  const Oracle oracle(*FindType(options.src), *FindType(options.dst),
                      static_cast<Rounding>(options.mode), options.saturate != 0);
  if (!print) {
    return FindType(options.src)->bytes == 8 ? Check<uint64_t, Result>(options, oracle)
                                             : Check<uint32_t, Result>(options, oracle);
  }
  for (const uint64_t first : options.numbers) {
    Result results[kBlock];
    oracle.Fill(first, kBlock, results);
    std::fwrite(results, sizeof results, 1, stdout);
  }
  return 0;
}

}  // namespace
}  // namespace ms_cast_v3

int main(int argc, char** argv) {
  using namespace ms_cast_v3;
  if (argc < 7) return 2;
  Options options{
      std::atoi(argv[2]), std::atoi(argv[3]), std::atoi(argv[4]), std::atoi(argv[5]), {}};
  for (int i = 6; i < argc; ++i) options.numbers.push_back(std::strtoull(argv[i], nullptr, 10));
  const bool print = std::strcmp(argv[1], "print") == 0;
  switch (FindType(options.dst)->bytes) {
    case 1:
      return Run<uint8_t>(print, options);
    case 2:
      return Run<uint16_t>(print, options);
    case 4:
      return Run<uint32_t>(print, options);
    default:
      return Run<uint64_t>(print, options);
  }
}
