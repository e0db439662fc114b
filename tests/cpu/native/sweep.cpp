// Compares one cast with the oracle, on every variant. scripts/sweep.py drives it.
//
//   sweep check SRC DST MODE SATURATE STRIDE    every STRIDE-th block of the 2^32 patterns
//   sweep print SRC DST MODE SATURATE FIRST...  the oracle's results for the blocks that start
//   there
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "op_cpu/api.h"
#include "oracle.h"

namespace ms_cast_v3 {
namespace {

constexpr uint32_t kBlock = 2048;

struct Options {
  int src, dst, mode, saturate;
  std::vector<uint64_t> numbers;
};

template <class Result>
int Check(const Options& options, const Oracle& oracle) {
  std::vector<std::string> variants;
  std::istringstream names(ms_cast_v3_variants());
  for (std::string name; names >> name;) variants.push_back(name);

  static uint32_t x[kBlock];
  static Result expected[kBlock], got[kBlock];
  uint64_t compared = 0;
  for (uint64_t first = 0; first >> 32 == 0; first += kBlock * options.numbers[0]) {
    std::iota(x, x + kBlock, static_cast<uint32_t>(first));
    oracle.Fill(x[0], kBlock, expected);
    for (const std::string& variant : variants) {
      ms_cast_v3_set_variant(variant.c_str());
      std::memset(got, 0x5A, sizeof got);
      if (const char* error = ms_cast_v3_cast(x, got, kBlock, options.src, options.dst,
                                              options.mode, options.saturate)) {
        std::puts(error);
        return 1;
      }
      if (std::memcmp(got, expected, sizeof got) == 0) continue;
      for (uint32_t i = 0; i < kBlock; ++i) {
        if (got[i] == expected[i] || (oracle.IsNan(got[i]) && oracle.IsNan(expected[i]))) continue;
        std::printf("%s: 0x%08X gave 0x%" PRIX64 ", not 0x%" PRIX64 "\n", variant.c_str(), x[i],
                    uint64_t{got[i]}, uint64_t{expected[i]});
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
  if (!print) return Check<Result>(options, oracle);
  for (const uint64_t first : options.numbers) {
    Result results[kBlock];
    oracle.Fill(static_cast<uint32_t>(first), kBlock, results);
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
