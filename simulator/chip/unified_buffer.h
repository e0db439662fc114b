// One core's UB: its bytes, which of them hold a value, and who last touched each block.
#pragma once

#include <memory>
#include <vector>

#include "simulator/chip/footprint.h"
#include "simulator/chip/pipes.h"

namespace ms_cast_v3::sim {

// Every access is made by the pipes' current instruction.
class UnifiedBuffer {
 public:
  UnifiedBuffer(const ChipSpec& spec, const Pipes& pipes);

  // Takes the next `bytes` (whole blocks) and returns their address.
  int64_t Reserve(int64_t bytes);
  int64_t reserved() const { return reserved_; }
  // Marks bytes as holding no value, as a fresh allocation does.
  void Forget(int64_t address, int64_t bytes);

  // An instruction claims its destination first: its own reads would hide earlier ones.
  void Claim(const Footprint& footprint) const;
  // The footprint as a dense array. It stays valid until the next Write or Recycle.
  const uint8_t* Read(const Footprint& footprint);
  void Write(const Footprint& footprint, const uint8_t* dense);

  // Host memory for a dense array, valid until Recycle.
  uint8_t* Temporary(int64_t bytes);
  void Recycle() { temporaries_used_ = 0; }

  // Access to `bytes` bytes within one block.
  void ReadElement(const char* role, int64_t address, int bytes, void* value);
  void WriteElement(int64_t address, int bytes, const void* value);

 private:
  using History = PerPipe<std::vector<InstructionId>>;

  void NoteRead(const char* role, const Footprint::Piece& piece);
  void Claim(const char* role, const Footprint::Piece& piece) const;
  void NoteWrite(const Footprint::Piece& piece);
  void RequireFinished(const History& history, const Footprint::Piece& piece, const char* role,
                       const char* access, const char* earlier_access) const;

  const Pipes& pipes_;
  const int64_t capacity_;
  int64_t reserved_ = 0;
  std::unique_ptr<uint8_t[]> bytes_;
  std::vector<uint32_t> has_value_;  // For each block, one bit a byte.
  History last_read_;
  History last_write_;
  std::vector<std::vector<uint8_t>> temporaries_;
  size_t temporaries_used_ = 0;
};

}  // namespace ms_cast_v3::sim
