// Drives NarrowOperand and WidenProduct: checks, tiles, padding and the thread split.
#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string>

#include "arrays.h"
#include "parallel.h"
#include "product_loops.h"
#include "streaming.h"

namespace ms_cast_v3 {
namespace {

constexpr size_t kWordBytes = 4, kHalfBytes = 2;

using Lengths = std::initializer_list<int64_t>;

std::string ShapeText(Lengths lengths) {
  return ShapeText(Dense(nullptr, lengths.begin(), static_cast<int>(lengths.size())));
}

const char* CheckMatrices(const char* name, const Array& array) {
  if (array.rank == 3 && *std::min_element(array.shape, array.shape + 3) >= 0) return nullptr;
  return Fail(std::string(name) + " must have the shape (batches, rows, columns), not " +
              ShapeText(array));
}

const char* CheckShape(const char* name, const Array& array, Lengths wanted) {
  if (std::equal(wanted.begin(), wanted.end(), array.shape, array.shape + array.rank)) {
    return nullptr;
  }
  return Fail(std::string(name) + " must have the shape " + ShapeText(wanted) + ", not " +
              ShapeText(array));
}

// A dense array of 32-bit values that broadcasts to two axes.
class WordTable {
 public:
  const char* Read(const char* name, const Array& array, int64_t rows, int64_t columns) {
    const int64_t height = LengthFromEnd(ShapeOf(array), 1),
                  width = LengthFromEnd(ShapeOf(array), 0);
    if ((height != 1 && height != rows) || (width != 1 && width != columns) ||
        CountOf(array) != static_cast<size_t>(height * width)) {
      return Fail(std::string(name) + " of shape " + ShapeText(array) + " does not broadcast to " +
                  ShapeText({rows, columns}));
    }
    data_ = static_cast<const char*>(array.data);
    stride_ = width == 1 ? 0 : kWordBytes;
    pitch_ = height == 1 ? 0 : width * kWordBytes;
    return nullptr;
  }

  Words From(size_t row, size_t column) const {
    return {data_ + row * pitch_ + column * stride_, stride_};
  }

  size_t pitch() const { return pitch_; }

 private:
  const char* data_;
  size_t stride_, pitch_;
};

// Dense matrices, one after another.
struct Matrices {
  Matrices(const Array& array, size_t element_bytes)
      : data(static_cast<char*>(array.data)),
        batches(array.shape[0]),
        rows(array.shape[1]),
        columns(array.shape[2]),
        bytes(element_bytes) {}

  size_t pitch() const { return columns * bytes; }
  size_t size() const { return batches * rows * pitch(); }

  char* At(size_t batch, size_t row, size_t column) const {
    return data + (batch * rows + row) * pitch() + column * bytes;
  }

  char* data;
  size_t batches, rows, columns, bytes;
};

// Part of one matrix.
struct Region {
  size_t batch, row, column, rows, columns;
};

Tile TileAt(const Matrices& x, const Matrices& y, const Region& region) {
  return {x.At(region.batch, region.row, region.column),
          y.At(region.batch, region.row, region.column),
          region.rows,
          region.columns,
          x.pitch(),
          y.pitch(),
          x.size() + y.size() >= kStreamingBytes};
}

// Calls `body(region)` on runs of whole rows. `traffic` is the bytes read and written an element.
template <class Body>
void ForEachBand(const Matrices& of, size_t traffic, const Body& body) {
  ParallelForTasks(of.batches * of.rows, of.columns * traffic, [&](size_t begin, size_t end) {
    while (begin < end) {
      const size_t row = begin % of.rows, rows = std::min(of.rows - row, end - begin);
      body(Region{begin / of.rows, row, 0, rows, of.columns});
      begin += rows;
    }
  });
}

// The same, on runs of whole columns.
template <class Body>
void ForEachStrip(const Matrices& of, size_t traffic, const Body& body) {
  const size_t strips = DivideUp(of.columns, kStripColumns);
  const size_t strip_traffic = of.rows * std::min(of.columns, kStripColumns) * traffic;
  ParallelForTasks(of.batches * strips, strip_traffic, [&](size_t begin, size_t end) {
    for (size_t strip = begin; strip < end; ++strip) {
      const size_t column = strip % strips * kStripColumns;
      body(
          Region{strip / strips, 0, column, of.rows, std::min(of.columns - column, kStripColumns)});
    }
  });
}

// The region that ends a matrix's rows clears the padding beside it, and the last clears the rest.
void ClearPadding(const Matrices& x, const Matrices& y, const Region& region) {
  if (region.column + region.columns != x.columns || y.columns == 0) return;
  const size_t end = region.row + region.rows;
  for (size_t row = region.row; y.columns != x.columns && row < end; ++row) {
    std::memset(y.At(region.batch, row, x.columns), 0, (y.columns - x.columns) * y.bytes);
  }
  if (end == x.rows && end != y.rows) {
    std::memset(y.At(region.batch, end, 0), 0, (y.rows - end) * y.pitch());
  }
}

}  // namespace
}  // namespace ms_cast_v3

using namespace ms_cast_v3;

const char* ms_cast_v3_narrow(const Array* x, const Array* shifts, const Array* least,
                              const Array* y, const Array* units, int src, int by_columns,
                              int pad_to) {
  if (const char* error = ms_cast_v3_check_environment()) return error;
  const NarrowLoop loop =
      MS_CAST_V3_DISPATCH(FindNarrowLoop)(static_cast<DType>(src), by_columns != 0);
  if (loop == nullptr) return Fail("NarrowOperand does not take " + TypeName(src));
  if (pad_to != 1 && pad_to != 16) return Fail("pad_to is 1 or 16, not " + std::to_string(pad_to));
  if (const char* error = CheckMatrices("x", *x)) return error;
  const int64_t batches = x->shape[0], rows = x->shape[1], columns = x->shape[2];
  const int64_t lines = by_columns ? columns : rows, length = by_columns ? rows : columns;
  const auto padded = [&](int64_t size) { return (size + pad_to - 1) / pad_to * pad_to; };
  WordTable shift_table, least_table;
  if (const char* error = shift_table.Read("shifts", *shifts, batches, length)) return error;
  if (const char* error = least_table.Read("least", *least, batches, lines)) return error;
  if (const char* error = CheckShape("y", *y, {batches, padded(rows), padded(columns)})) {
    return error;
  }
  if (const char* error = CheckShape("units", *units, {batches, lines})) return error;

  const Matrices from(*x, FindType(src)->bytes), to(*y, kHalfBytes);
  const auto narrow = [&](const Region& region) {
    const size_t line = by_columns ? region.column : region.row;
    loop(TileAt(from, to, region), shift_table.From(region.batch, 0),
         least_table.From(region.batch, line),
         static_cast<char*>(units->data) + (region.batch * lines + line) * kWordBytes);
    ClearPadding(from, to, region);
  };
  const size_t traffic = from.bytes + to.bytes;
  by_columns ? ForEachStrip(from, traffic, narrow) : ForEachBand(from, traffic, narrow);
  return nullptr;
}

const char* ms_cast_v3_widen(const Array* product, const Array* row_units,
                             const Array* column_units, const Array* bias, const Array* y, int src,
                             int dst) {
  if (const char* error = ms_cast_v3_check_environment()) return error;
  const WidenLoop loop =
      MS_CAST_V3_DISPATCH(FindWidenLoop)(static_cast<DType>(src), static_cast<DType>(dst));
  if (loop == nullptr) {
    return Fail("WidenProduct does not turn " + TypeName(src) + " into " + TypeName(dst));
  }
  if (const char* error = CheckMatrices("the product", *product)) return error;
  if (const char* error = CheckMatrices("y", *y)) return error;
  const int64_t batches = y->shape[0], rows = y->shape[1], columns = y->shape[2];
  if (product->shape[0] != batches || product->shape[1] < rows || product->shape[2] < columns) {
    return Fail("a product of shape " + ShapeText(*product) + " holds no result of shape " +
                ShapeText(*y));
  }
  WordTable row_table, column_table, bias_table;
  if (const char* error = row_table.Read("row_units", *row_units, batches, rows)) return error;
  if (const char* error = column_table.Read("column_units", *column_units, batches, columns)) {
    return error;
  }
  if (const char* error = bias_table.Read("bias", *bias, rows, columns)) return error;

  const Matrices from(*product, FindType(src)->bytes), to(*y, FindType(dst)->bytes);
  ForEachBand(to, from.bytes + to.bytes, [&](const Region& region) {
    loop(TileAt(from, to, region), row_table.From(region.batch, region.row),
         column_table.From(region.batch, 0), bias_table.From(region.row, 0), bias_table.pitch());
  });
  return nullptr;
}
