// WidenProduct for one pair. Its bands run down the rows, so the columns' units and bias are
// prepared once for each.
#ifndef MS_CAST_V3_PRODUCT_WIDEN_KERNEL_H
#define MS_CAST_V3_PRODUCT_WIDEN_KERNEL_H

#include "../matrix/grid.h"
#include "../matrix/output.h"
#include "../matrix/side.h"
#include "../tile/slots.h"
#include "scalar_widen.h"
#include "widen_lanes.h"

namespace ms_cast_v3 {
namespace product {

template <DType kSrc, DType kDst>
class WidenKernel {
 public:
  __aicore__ inline explicit WidenKernel(const WidenTiling& tiling)
      : tiling_(tiling), plan_(tiling.matrices), bias_by_rows_(tiling.bias_by_rows != 0) {}

  __aicore__ inline void Run(GM_ADDR product, GM_ADDR row_units, GM_ADDR column_units, GM_ADDR bias,
                             GM_ADDR y) {
    const MatrixTiles tiles(plan_, StartsLine(y), true, false);
    if (tiles.Done()) return;
    AscendC::TPipe pipe;
    Arena arena(pipe, tiling_.buffer_bytes);
    const uint32_t rows = RoundUp(plan_.tile_rows, kGroupLanes), columns = plan_.tile_columns;
    reader_.Init(product, plan_.batches * tiling_.product_rows * tiling_.product_columns);
    output_.Init(arena, y, plan_, tiles, plan_.rows, plan_.columns);
    row_units_.Init(arena, row_units, tiling_.row_units, plan_.batches, rows);
    column_units_.Init(arena, column_units, tiling_.column_units, plan_.batches, columns);
    bias_.Init(arena, bias, {0, tiling_.bias_length}, 1, bias_by_rows_ ? rows : columns);
    for (Vec<Slot>& slot : slots_) slot = arena.TakeInHalf<Slot>(0, tiling_.tile_lanes);
    widener_.Init(arena, tiling_.tile_lanes);
    column_steps_ = arena.Take<float>(columns);
    row_steps_ = arena.Take<float>(rows);
    spread_steps_ = arena.Take<int32_t>(rows * kGroupLanes);
    if (bias_by_rows_) spread_bias_ = arena.Take<int32_t>(rows * kGroupLanes);

    schedule_.Init(pipe);
    searched_ = static_cast<event_t>(pipe.AllocEventID<AscendC::HardEvent::V_S>());
    ProcessTiles(*this, tiles);
    pipe.ReleaseEventID<AscendC::HardEvent::V_S>(searched_);
    schedule_.Finish(pipe);
  }

  __aicore__ inline void CopyIn(const MatrixTile& tile) {
    const uint32_t slot = schedule_.BeginFill(false);
    const uint64_t stride = tiling_.product_columns;
    const uint64_t first = (tile.batch * tiling_.product_rows + tile.rows.first) * stride;
    const bool windows = output_.NeedsWindows();
    row_units_.CopyIn(slot, tile.batch, tile.rows, false);
    column_units_.CopyIn(slot, tile.batch, tile.columns, windows);
    bias_.CopyIn(slot, 0, bias_by_rows_ ? tile.rows : tile.columns, windows && !bias_by_rows_);
    reader_.Read(
        As<In>(slots_[slot]).tensor,
        {first + tile.columns.first, stride, tile.rows.count, tile.columns.count, PitchOf(tile)},
        windows);
    schedule_.EndFill();
  }

  __aicore__ inline void Compute(const MatrixTile& tile) {
    const uint32_t slot = schedule_.BeginCompute();
    const uint32_t lanes = RoundUp(tile.rows.count * PitchOf(tile), kMatrixLaneQuantum);
    const uint32_t pitch = PitchOf(tile) * sizeof(float) / kBlockBytes;
    const Sweep sweep = CheapestSweep(tile.rows.count, pitch, pitch);
    const Lanes<kSrc> product = Reuse<In>(Front(slots_[slot], lanes));
    const Ints values = widener_.Values(lanes);
    const Grid<float> grid{As<float>(values).tensor, pitch, 1};
    Prepare(slot);

    Apply<GridOperation::kAdd>(sweep, grid, InEveryRow(column_steps_),
                               InEveryColumn(As<float>(spread_steps_)));
    const Vec<int16_t> others = widener_.FindOthers(product, HasBias());
    AscendC::SetFlag<AscendC::HardEvent::V_S>(searched_);
    widener_.Scale(product);
    if (HasBias()) {
      Apply<GridOperation::kAdd>(sweep, grid, grid,
                                 bias_by_rows_ ? InEveryColumn(As<float>(spread_bias_))
                                               : InEveryRow(As<float>(bias_.Lanes(0))));
      widener_.ClearWhereZero(values, values);
    }
    if constexpr (kDst == DType::kBfloat16) {
      BiasToNearestEven<kBitsBelowBfloat16>(values, widener_.Spare(lanes));
    }
    AscendC::WaitFlag<AscendC::HardEvent::V_S>(searched_);
    Mend(tile, As<uint64_t>(others), product, values);

    const Lanes<kDst> y = Reuse<Out>(Front(slots_[slot], lanes));
    if constexpr (kDst == DType::kBfloat16) {
      HighPart(y, values);
    } else {
      Move(y, values);
    }
  }

  __aicore__ inline void CopyOut(const MatrixTile& tile) {
    output_.Write(As<Out>(slots_[schedule_.BeginDrain()]).tensor, tile.batch, tile.rows,
                  tile.columns, PitchOf(tile));
  }

 private:
  using In = Storage<kSrc>;
  using Out = Storage<kDst>;
  using Slot = typename IntegerOfWidth<(sizeof(In) > sizeof(Out) ? sizeof(In) : sizeof(Out))>::Type;

  __aicore__ static inline uint32_t PitchOf(const MatrixTile& tile) {
    return RoundUp(tile.columns.count, kGroupLanes);
  }

  __aicore__ inline bool HasBias() const {
    return !bias_.IsUniform() || (bias_.Uniform() & Float32::kMagnitudeMask) != 0;
  }

  // It prepares for the largest tile, since a uniform side does not change with the tile's shape.
  __aicore__ inline void Prepare(uint32_t slot) {
    const bool new_bias = bias_.Advance(slot) && HasBias();
    if (column_units_.Advance(slot) || (new_bias && !bias_by_rows_)) {
      PrepareSteps(column_steps_, column_units_, HasBias() && !bias_by_rows_);
    }
    const bool new_row_bias = new_bias && bias_by_rows_;
    if (new_row_bias && bias_.IsUniform()) Fill(spread_bias_, bias_.Uniform());
    if (new_row_bias && !bias_.IsUniform()) {
      RepeatSixteenTimes(spread_bias_, bias_.Lanes(row_steps_.lanes));
    }
    if (row_units_.Advance(slot) || new_row_bias) {
      PrepareSteps(row_steps_, row_units_, HasBias() && bias_by_rows_);
      RepeatSixteenTimes(spread_steps_, As<int32_t>(row_steps_));
    }
  }

  __aicore__ inline void PrepareSteps(const Floats& steps, const Side& units, bool with_bias) {
    const Ints first = widener_.Values(steps.lanes), second = widener_.Spare(steps.lanes);
    if (units.IsUniform()) {
      Fill(steps, StepOfUnit(units.Uniform()));
    } else {
      StepsOfUnits(steps, units.Lanes(steps.lanes), first);
    }
    if (!with_bias) return;
    PoisonByBias(steps,
                 bias_.IsUniform() ? Front(spread_bias_, steps.lanes) : bias_.Lanes(steps.lanes),
                 first, second);
  }

  // The scalar unit computes the lanes that are not ordinary.
  __aicore__ inline void Mend(const MatrixTile& tile, const Vec<uint64_t>& others,
                              const Lanes<kSrc>& product, const Ints& values) {
    constexpr uint32_t kWordLanes = 64;
    const uint32_t pitch = PitchOf(tile);
    const uint32_t columns = output_.NeedsWindows() ? pitch : tile.columns.count;
    bool waited = false;
    for (uint32_t word = 0; word < others.lanes; ++word) {
      uint64_t bits = others.tensor.GetValue(word);
      if (bits == 0) continue;
      if (!waited) Synchronize<AscendC::HardEvent::V_S>();
      waited = true;
      uint32_t lane = word * kWordLanes, row = lane / pitch, column = lane - row * pitch;
      for (; bits != 0 && row < tile.rows.count; bits >>= 1, ++lane) {
        if ((bits & 1) != 0 && column < columns) {
          values.tensor.SetValue(lane, Widen(product.tensor.GetValue(lane), row, column));
        }
        if (++column == pitch) {
          column = 0;
          ++row;
        }
      }
    }
    Synchronize<AscendC::HardEvent::S_V>();
  }

  __aicore__ inline int32_t Widen(In product, uint32_t row, uint32_t column) const {
    const int32_t bits =
        WidenOne<FloatFormat<kSrc>>(product, row_units_.At(row), column_units_.At(column),
                                    bias_.At(bias_by_rows_ ? row : column));
    if constexpr (kDst == DType::kBfloat16) {
      return bits + (1 << (kBitsBelowBfloat16 - 1)) - 1 + (bits >> kBitsBelowBfloat16 & 1);
    } else {
      return bits;
    }
  }

  const WidenTiling& tiling_;
  const MatrixPlan& plan_;
  const bool bias_by_rows_;  // A uniform bias counts as by rows.
  MatrixReader<In> reader_;
  MatrixOutput<Out> output_;
  Side row_units_, column_units_, bias_;
  SlotSchedule schedule_;
  event_t searched_;
  Widener<kSrc> widener_;
  Vec<Slot> slots_[kQueueBuffers];
  Floats column_steps_, row_steps_;
  Ints spread_steps_, spread_bias_;  // A group for each row.
};

}  // namespace product
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_WIDEN_KERNEL_H
