// Replays recorded calls on every variant, where Python cannot follow: under sanitizers and QEMU.
// tests/cpu/test_native.py writes the records, with the right results.
//
//   replay FILE values|threads
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "op_cpu/api.h"
#include "op_proto/type_queries.h"

namespace ms_cast_v3 {
namespace {

enum Operation : int64_t {
  kCast,
  kFmod,
  kScaledCast,
  kCountingCast,
  kUnpackFloat4,
  kNarrow,
  kWiden
};
constexpr const char* kOperationNames[] = {"cast",   "fmod",   "scaled cast", "counting cast",
                                           "unpack", "narrow", "widen"};

struct Header {
  Operation operation;
  int64_t src, dst, mode, saturate, block_rows, block_columns;
  int64_t count;  // Of the output.
  int64_t flat;   // Whether all tensors are dense, with one axis and `count` elements.
  int64_t x_start, x_size, other_size, y_size;  // In bytes; a view starts within its memory.
  int64_t table_count, by_columns, pad_to;
  int64_t rank, shape[8], strides[8], other_shape[8], y_shape[8];
  Losses losses;
};

// The 32-bit values that go with a product: the small inputs, then any units that are expected.
struct Table {
  int64_t shape[2];
  std::string bytes;
};

struct Record : Header {
  std::string x, other, expected;
  std::vector<Table> tables;
};

std::vector<Record> Read(const char* path) {
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](int64_t size) {
    std::string bytes(size, '\0');
    file.read(bytes.data(), bytes.size());
    return bytes;
  };
  std::vector<Record> records;
  for (Header h; file.read(reinterpret_cast<char*>(&h), sizeof h);) {
    records.push_back(
        {h, read(h.x_size), read(h.other_size), read(h.y_size), std::vector<Table>(h.table_count)});
    for (Table& table : records.back().tables) {
      file.read(reinterpret_cast<char*>(table.shape), sizeof table.shape);
      table.bytes = read(table.shape[0] * table.shape[1] * sizeof(int32_t));
    }
  }
  return records;
}

// Control words that would change results, were the kernels to run under them.
#if defined(__x86_64__)
// Flush-to-zero and denormals-are-zero with each rounding direction; then every exception unmasked.
constexpr uint64_t kControlWords[] = {0x9FC0, 0xBFC0, 0xDFC0, 0xFFC0, 0x0000};
uint64_t ControlWord() { return _mm_getcsr(); }
void SetControlWord(uint64_t word) { _mm_setcsr(static_cast<unsigned>(word)); }
#else
// Flush-to-zero with each rounding direction; then default NaN and alternative half precision.
constexpr uint64_t kControlWords[] = {0x1000000, 0x1400000, 0x1800000, 0x1C00000, 0x6000000};
uint64_t ControlWord() {
  uint64_t word;
  asm volatile("mrs %0, fpcr" : "=r"(word));
  return word;
}
void SetControlWord(uint64_t word) { asm volatile("msr fpcr, %0" ::"r"(word)); }
#endif

[[noreturn]] void Fail(const Record& record, const std::string& what) {
  std::printf("%s: %s %s to %s, mode %d, saturate %d: %s\n", ms_cast_v3_variant(),
              kOperationNames[record.operation], FindType(record.src)->name,
              FindType(record.dst)->name, static_cast<int>(record.mode),
              static_cast<int>(record.saturate), what.c_str());
  std::fflush(stdout);
  _exit(1);
}

// Ends exactly where the heap block does, so that AddressSanitizer sees one byte too many.
class Buffer {
 public:
  Buffer(size_t size, size_t offset) : block_(new char[offset + size]), data_(&block_[offset]) {}
  Buffer(const std::string& bytes, size_t size, size_t offset) : Buffer(size, offset) {
    for (size_t at = 0; at < size; at += bytes.size()) bytes.copy(data_ + at, size - at);
  }
  char* data() const { return data_; }

 private:
  std::unique_ptr<char[]> block_;
  char* data_;
};

bool IsNan(uint64_t bits, const TypeInfo& type) {
  const uint64_t magnitudes = UINT64_MAX >> (65 - 8 * type.bytes);
  const uint64_t infinity = magnitudes >> (type.digits - 1) << (type.digits - 1);
  return type.kind == Kind::kFloat && (bits & magnitudes) > infinity;
}

void Compare(const Record& record, const char* got, int64_t count) {
  const TypeInfo& type = *FindType(record.dst);
  for (int64_t first = 0; first < count; first += record.count) {
    const int64_t length = std::min(record.count, count - first);
    const char* const results = got + first * type.bytes;
    if (std::memcmp(results, record.expected.data(), length * type.bytes) == 0) continue;
    for (int64_t i = 0; i < length; ++i) {
      uint64_t a = 0, b = 0;
      std::memcpy(&a, results + i * type.bytes, type.bytes);
      std::memcpy(&b, record.expected.data() + i * type.bytes, type.bytes);
      if (a == b || (IsNan(a, type) && IsNan(b, type))) continue;
      std::ostringstream text;
      text << "element " << first + i << " of " << count << std::hex << " is 0x" << a << ", not 0x"
           << b;
      Fail(record, text.str());
    }
  }
}

const char* CallProduct(const Record& r, const Array& x, const Array& y) {
  std::vector<Buffer> buffers;
  std::vector<Array> tables;
  for (const Table& table : r.tables) {
    buffers.emplace_back(table.bytes, table.bytes.size(), buffers.size());
    tables.push_back({buffers.back().data(), 2, table.shape, nullptr});
  }
  if (r.operation == kWiden) {
    return ms_cast_v3_widen(&x, &tables[0], &tables[1], &tables[2], &y, r.src, r.dst);
  }
  const std::string& units = r.tables[2].bytes;
  std::memset(tables[2].data, 0xA5, units.size());
  if (const char* error = ms_cast_v3_narrow(&x, &tables[0], &tables[1], &y, &tables[2], r.src,
                                            r.by_columns, r.pad_to)) {
    return error;
  }
  return std::memcmp(tables[2].data, units.data(), units.size()) == 0 ? nullptr : "wrong units";
}

const char* Call(const Record& r, const Array& x, const Array& other, const Array& y,
                 Losses& losses) {
  switch (r.operation) {
    case kCast:
      return ms_cast_v3_cast_array(&x, nullptr, &y, r.src, r.dst, r.mode, r.saturate);
    case kFmod:
      return ms_cast_v3_fmod_array(&x, nullptr, &other, nullptr, &y, r.src);
    case kScaledCast:
      return ms_cast_v3_scaled_cast(&x, nullptr, &other, nullptr, &y, r.src, r.dst, r.block_rows,
                                    r.block_columns, r.saturate);
    case kCountingCast:
      return ms_cast_v3_cast_with_losses(&x, r.other.empty() ? nullptr : &other, &y, r.src, r.dst,
                                         r.block_rows, r.block_columns, r.mode, r.saturate,
                                         &losses);
    case kUnpackFloat4:
      ms_cast_v3_unpack_float4(x.data, y.data, x.shape[0]);
      return nullptr;
    case kNarrow:
    case kWiden:
      return CallProduct(r, x, y);
  }
  return "no such operation";
}

// Runs the record cut short or repeated to `count` elements; only a flat one can be. `turn` picks
// the alignment and the control word.
void Replay(const Record& record, int64_t count, size_t turn) {
  const auto resized = [&](int64_t size) { return size * count / record.count; };
  const size_t y_bytes = FindType(record.dst)->bytes;
  const Buffer x(record.x, resized(record.x_size), turn % 7);
  const Buffer other(record.other, resized(record.other_size), turn % 3);
  const Buffer y(count * y_bytes, turn % 2 == 0 ? turn % 11 * y_bytes : turn % 13);
  const int rank = static_cast<int>(record.rank);
  const int64_t* const shape = record.flat ? &count : record.shape;
  Losses losses{};

  const uint64_t before = ControlWord();
  SetControlWord(kControlWords[turn % std::size(kControlWords)]);
  const uint64_t chosen = ControlWord();
  const char* error =
      Call(record, {x.data() + record.x_start, rank, shape, record.strides},
           {other.data(), rank, record.flat ? &count : record.other_shape, nullptr},
           {y.data(), rank, record.flat ? &count : record.y_shape, nullptr}, losses);
  const uint64_t after = ControlWord();
  SetControlWord(before);

  if (error != nullptr) Fail(record, error);
  if (after != chosen) Fail(record, "the caller's control word changed");
  if (std::memcmp(&losses, &record.losses, sizeof losses) != 0) Fail(record, "wrong losses");
  Compare(record, y.data(), count);
}

void CheckValues(const std::vector<Record>& records) {
  size_t turn = 0;
  for (const Record& record : records) {
    Replay(record, record.count, turn++);
    if (!record.flat) continue;
    for (int64_t count : {0, 1, 31, 32, 33, 97}) Replay(record, count, turn++);
  }
}

void CheckAll(const std::vector<Record>& records, size_t turn) {
  for (const Record& record : records) Replay(record, record.count, turn++);
}

// The records are large. Workers start under a bad control word, which they inherit.
void CheckThreads(const std::vector<Record>& records) {
  for (int threads : {2, 5, 3}) {
    ms_cast_v3_set_threads(threads);
    CheckAll(records, threads);
  }
  std::vector<std::thread> callers;
  for (size_t turn = 0; turn < 3; ++turn) callers.emplace_back(CheckAll, std::cref(records), turn);
  for (std::thread& caller : callers) caller.join();
}

}  // namespace
}  // namespace ms_cast_v3

int main(int argc, char** argv) {
  using namespace ms_cast_v3;
  if (argc != 3) return 2;
  const std::vector<Record> records = Read(argv[1]);
  std::istringstream variants(ms_cast_v3_variants());
  for (std::string variant; variants >> variant;) {
    ms_cast_v3_set_variant(variant.c_str());
    std::strcmp(argv[2], "threads") == 0 ? CheckThreads(records) : CheckValues(records);
    std::printf("%s %zu\n", ms_cast_v3_variant(), records.size());
  }
}
