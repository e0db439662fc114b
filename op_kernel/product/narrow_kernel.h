// NarrowOperand for one type and one direction. A band of tiles holds whole lines. If it is a
// single tile it is read once; otherwise once for its units, and again for its values.
#ifndef MS_CAST_V3_PRODUCT_NARROW_KERNEL_H
#define MS_CAST_V3_PRODUCT_NARROW_KERNEL_H

#include "../matrix/grid.h"
#include "../matrix/output.h"
#include "../matrix/side.h"
#include "../tile/slots.h"
#include "narrow_lanes.h"
#include "plan.h"

namespace ms_cast_v3 {
namespace product {

template <DType kSrc, bool kByColumns>
class NarrowKernel {
 public:
  __aicore__ inline explicit NarrowKernel(const NarrowTiling& tiling)
      : tiling_(tiling), plan_(tiling.matrices) {}

  __aicore__ inline void Run(GM_ADDR x, GM_ADDR shifts, GM_ADDR least, GM_ADDR y, GM_ADDR units) {
    const MatrixTiles tiles(plan_, StartsLine(y) && StartsLine(units), kByColumns, true);
    if (tiles.Done()) return;
    AscendC::TPipe pipe;
    Arena arena(pipe, tiling_.buffer_bytes);
    const uint32_t rows = RoundUp(plan_.tile_rows, kGroupLanes);
    const uint32_t lines = kByColumns ? plan_.tile_columns : rows;
    const uint32_t length = kByColumns ? rows : plan_.tile_columns;
    const uint64_t pad_to = tiling_.padded != 0 ? kGroupLanes : 1;
    reader_.Init(x, plan_.batches * plan_.rows * plan_.columns);
    values_out_.Init(arena, y, plan_, tiles, PaddedTo(plan_.rows, pad_to),
                     PaddedTo(plan_.columns, pad_to));
    units_out_.Init(arena, units, tiles.FirstLine(), tiles.EndLine());
    shifts_.Init(arena, shifts, tiling_.shifts, plan_.batches, length);
    least_.Init(arena, least, tiling_.least, plan_.batches, lines);
    TakeVectors(arena, rows, lines, length);

    schedule_.Init(pipe);
    ProcessTiles(*this, tiles);
    schedule_.Finish(pipe);
  }

  __aicore__ inline void CopyIn(const MatrixTile& tile) {
    const uint32_t slot = schedule_.BeginFill(false);
    const uint64_t first = (tile.batch * plan_.rows + tile.rows.first) * plan_.columns;
    const bool windows = values_out_.NeedsWindows();
    shifts_.CopyIn(slot, tile.batch, kByColumns ? tile.rows : tile.columns, windows && !kByColumns);
    least_.CopyIn(slot, tile.batch, LinesOf(tile), windows && kByColumns);
    reader_.Read(slots_[slot].tensor,
                 {first + tile.columns.first, plan_.columns, tile.rows.count, tile.columns.count,
                  PitchOf(tile) * kGroupLanes},
                 windows);
    schedule_.EndFill();
    if (tile.in_first_pass && tile.rows.first + tile.rows.count == plan_.rows) PadRows(tile);
  }

  __aicore__ inline void Compute(const MatrixTile& tile) {
    const uint32_t slot = schedule_.BeginCompute();
    const uint32_t rows = tile.rows.count, blocks = BlocksOf(tile), pitch = PitchOf(tile);
    const uint32_t lanes = RoundUp(rows * pitch * kGroupLanes, kMatrixLaneQuantum);
    const Sweep sweep = CheapestSweep(rows, blocks, pitch);
    if (shifts_.Advance(slot) && !shifts_.IsUniform()) PrepareShifts(tile);
    least_.Advance(slot);

    const Parts parts = splitter_.Split(Front(slots_[slot], lanes), tile.in_last_pass);
    const Grid<int16_t> ranks{parts.rank.tensor, pitch, 1};
    if (shifts_.IsUniform()) {
      Add(parts.rank, parts.rank, kRankOffset + ReadExponent(shifts_.Uniform(), kPoisonedShift));
    } else {
      Apply<GridOperation::kAdd>(sweep, ranks, ranks,
                                 kByColumns ? InEveryColumn(spread_) : InEveryRow(offsets_));
    }
    if (tile.columns.count % kGroupLanes != 0 && !values_out_.NeedsWindows()) {
      // The lanes past a row's end get the lowest rank of all, and so become padding.
      const Grid<int16_t> ends{parts.rank.tensor[(blocks - 1) * kGroupLanes], pitch, 1};
      Apply<GridOperation::kAnd>(CheapestSweep(rows, 1, pitch), ends, ends, InEveryRow(end_mask_));
    }
    if (tile.in_first_pass) Measure(tile, slot, parts);
    if (!tile.in_last_pass) return;
    Apply<GridOperation::kSub>(sweep, ranks, ranks,
                               kByColumns ? InEveryRow(tops_) : InEveryColumn(spread_));
    Assemble(Reuse<int16_t>(Front(slots_[slot], lanes)), parts);
  }

  __aicore__ inline void CopyOut(const MatrixTile& tile) {
    const uint32_t slot = schedule_.BeginDrain();
    if (tile.in_last_pass) {
      values_out_.Write(As<int16_t>(slots_[slot]).tensor, tile.batch, tile.rows, tile.columns,
                        PitchOf(tile) * kGroupLanes);
    }
    if (tile.in_first_pass && tile.ends_band) WriteUnits(units_[slot].tensor, LinesOf(tile).count);
  }

 private:
  using In = Storage<kSrc>;

  __aicore__ static inline uint64_t PaddedTo(uint64_t length, uint64_t power_of_two) {
    return (length + power_of_two - 1) & ~(power_of_two - 1);
  }

  __aicore__ static inline Span LinesOf(const MatrixTile& tile) {
    return kByColumns ? tile.columns : tile.rows;
  }

  __aicore__ static inline uint32_t BlocksOf(const MatrixTile& tile) {
    return (tile.columns.count + kGroupLanes - 1) / kGroupLanes;
  }

  // In groups.
  __aicore__ inline uint32_t PitchOf(const MatrixTile& tile) const {
    return tiling_.odd_pitch != 0 ? BlocksOf(tile) | 1 : BlocksOf(tile);
  }

  __aicore__ inline void TakeVectors(Arena& arena, uint32_t rows, uint32_t lines, uint32_t length) {
    for (uint32_t slot = 0; slot < kQueueBuffers; ++slot) {
      slots_[slot] = arena.TakeInHalf<In>(0, tiling_.tile_lanes);
    }
    splitter_.Init(arena, tiling_.tile_lanes);
    for (Ints& units : units_) units = arena.Take<int32_t>(lines);
    spare_ = arena.Take<int32_t>(lines);
    tops_ = arena.Take<int16_t>(lines);
    spread_ = arena.Take<int16_t>(rows * kGroupLanes);
    if (!shifts_.IsUniform()) offsets_ = arena.Take<int16_t>(length);
    if (plan_.columns % kGroupLanes != 0) {
      end_mask_ = arena.Take<int16_t>(kGroupLanes);
      Fill(Front(end_mask_, plan_.columns % kGroupLanes), -1);
    }
    zeros_ = arena.Take<int16_t>(tiling_.zero_lanes);
    Synchronize<AscendC::HardEvent::V_MTE3>();
  }

  // The rows below the matrix, in the tile's columns. They go first, while the tile is computed.
  __aicore__ inline void PadRows(const MatrixTile& tile) {
    if (zeros_.lanes == 0) return;
    const Span rows{plan_.rows, static_cast<uint32_t>(kGroupLanes - plan_.rows % kGroupLanes)};
    for (uint32_t done = 0; done < tile.columns.count; done += kPaddingColumns) {
      const uint32_t now = RoundUp(Least(tile.columns.count - done, kPaddingColumns), kGroupLanes);
      values_out_.Write(zeros_.tensor, tile.batch, rows, {tile.columns.first + done, now}, now);
    }
  }

  // What turns an exponent into a rank, for each place along a line.
  __aicore__ inline void PrepareShifts(const MatrixTile& tile) {
    const uint32_t lanes = RoundUp((kByColumns ? tile.rows : tile.columns).count, kGroupLanes);
    const Ints shifts = shifts_.Lanes(lanes);
    ReadExponents(shifts, shifts, kPoisonedShift, splitter_.Spare(lanes));
    Add(shifts, shifts, kRankOffset);
    Cast(Front(offsets_, lanes), shifts);
    if constexpr (kByColumns) RepeatSixteenTimes(Front(spread_, lanes * kGroupLanes), offsets_);
  }

  // Gathers the greatest rank of each line, and at the band's end turns it into the line's floor.
  __aicore__ inline void Measure(const MatrixTile& tile, uint32_t slot, const Parts& parts) {
    const uint32_t lines = RoundUp(LinesOf(tile).count, kGroupLanes);
    const Words tops = Front(tops_, lines);
    const Words gathered = kByColumns ? tops : Front(spread_, lines * kGroupLanes);
    if (tile.starts_band) {
      const int32_t least =
          least_.IsUniform() ? ReadExponent(least_.Uniform(), kGreatestUnit + 1) : kLeastUnit;
      Fill(gathered, (least > kLeastUnit ? least : kLeastUnit) + kTopRankOverUnit<kSrc>);
    }
    const Grid<half> ranks{As<half>(parts.rank).tensor, PitchOf(tile), 1};
    if constexpr (kByColumns) {
      RaiseToColumns(As<half>(gathered), ranks, tile.rows.count, BlocksOf(tile));
    } else {
      RaiseToRows(As<half>(gathered), ranks, tile.rows.count, BlocksOf(tile),
                  As<half>(parts.spare));
    }
    if (!tile.ends_band) return;

    if constexpr (!kByColumns) GreatestOfBlocks(As<half>(tops), As<half>(gathered));
    const Ints units = Front(units_[slot], lines), spare = Front(spare_, lines);
    UnitsOfRanks<kSrc>(units, tops, spare);
    if (!least_.IsUniform()) {
      // It may serve the next band too, and reading it again changes nothing.
      ReadExponents(least_.Lanes(lines), least_.Lanes(lines), kNotFinite, spare);
      Max(units, units, least_.Lanes(lines));
    }
    FloorsOfUnits<kSrc>(tops, units, spare);
    if constexpr (!kByColumns) RepeatSixteenTimes(gathered, tops);
  }

  __aicore__ inline void WriteUnits(const AscendC::LocalTensor<int32_t>& units, uint32_t count) {
    const bool in_window = kByColumns && values_out_.NeedsWindows() && count % kGroupLanes != 0;
    if (!in_window && units_out_.TryCopy(units, count)) return;
    const uint32_t last = in_window ? count % kGroupLanes : 0;
    Synchronize<AscendC::HardEvent::V_S>();
    units_out_.Append(units, 0, count - last);
    units_out_.Append(units, RoundUp(count, kGroupLanes) - last, last);
    Synchronize<AscendC::HardEvent::S_MTE3>();
  }

  const NarrowTiling& tiling_;
  const MatrixPlan& plan_;
  MatrixReader<In> reader_;
  MatrixOutput<int16_t> values_out_;
  Appender<int32_t> units_out_;
  Side shifts_;
  Side least_;
  SlotSchedule schedule_;
  Splitter<kSrc> splitter_;
  Vec<In> slots_[kQueueBuffers];
  Ints units_[kQueueBuffers];
  Ints spare_;
  Words tops_;     // For each line, its greatest rank and then its floor.
  Words spread_;   // A block for each row: of the same by rows, and of its shift by columns.
  Words offsets_;  // The shifts, with kRankOffset.
  Words end_mask_;
  Words zeros_;
};

template <DType kSrc, bool kByColumns>
__aicore__ inline void RunNarrowOperand(GM_ADDR x, GM_ADDR shifts, GM_ADDR least, GM_ADDR y,
                                        GM_ADDR units, const NarrowTiling& tiling) {
  NarrowKernel<kSrc, kByColumns> kernel(tiling);
  kernel.Run(x, shifts, least, y, units);
}

}  // namespace product
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_NARROW_KERNEL_H
