// A tensor's description as a value, which a recipe can reshape and retype without touching CANN.
#ifndef MS_CAST_V3_NESTED_VIEW_H
#define MS_CAST_V3_NESTED_VIEW_H

#include <cstdint>
#include <vector>

#include "opdev/common_types.h"

namespace ms_cast_v3::nested {

using Dims = std::vector<int64_t>;
using Axes = std::vector<size_t>;

// Whose memory a view is of. Addresses are only known at the launch: a graph plans with none, and
// gives the same tensors new ones for each run.
struct Base {
  static constexpr size_t kCallers = SIZE_MAX;

  const aclTensor* tensor = nullptr;  // a caller's, which outlives the executor,
  void* address = nullptr;            // or a buffer that came without a tensor,
  size_t temporary = kCallers;        // or the number of one of a pass's temporaries

  bool operator==(const Base& other) const {
    return tensor == other.tensor && address == other.address && temporary == other.temporary;
  }
};

struct View {
  static View Of(const aclTensor* tensor);
  static View Dense(const Dims& dims, aclDataType type, aclFormat format, const Base& base);

  size_t Rank() const { return dims.size(); }
  int64_t Count() const;
  bool IsDense() const;
  bool IsBlocked() const;  // such as FRACTAL_NZ, where dims and strides do not locate an element

  // The axes in the order of memory, so that a transposed tensor can be read where it lies.
  Axes Order() const;

  // The rest give other views of the same memory.

  View As(aclDataType same_width) const;
  View Labelled(aclFormat plain) const;
  View Permuted(const Axes& axes) const;
  View Transposed() const;                      // the last two axes
  View Reshaped(const Dims& same_count) const;  // of a dense view
  View WithAxis(size_t at) const;               // of length 1
  View WithoutAxis(size_t at) const;            // which keeps its first element
  View Sliced(size_t axis, int64_t start, int64_t length) const;
  View BroadcastTo(const Dims& larger) const;

  // Each element once: an axis that is only broadcast gets length 1.
  View Compact() const;

  Dims dims;
  Dims strides;  // in elements, as is the offset
  int64_t offset = 0;
  aclDataType type = ACL_DT_UNDEFINED;
  aclFormat format = ACL_FORMAT_ND;
  Dims storage;  // the shape of all the memory at `base`
  Base base;
};

using Views = std::vector<View>;

Views ViewsOf(const aclTensorList* list);

int64_t CountOf(const Dims& dims);

}  // namespace ms_cast_v3::nested

#endif  // MS_CAST_V3_NESTED_VIEW_H
