// How a loop writes its results.
#ifndef MS_CAST_V3_CPU_KERNELS_OUTPUT_H
#define MS_CAST_V3_CPU_KERNELS_OUTPUT_H

#include "../vector/vector.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

template <class V>
MS_CAST_V3_INLINE void Put(V v, char* to, bool streaming) {
  kHasStreamingStores&& streaming ? StoreStreaming(v, to) : Store(v, to);
}

template <class V>
MS_CAST_V3_INLINE void Put(Pair<V> v, char* to, bool streaming) {
  if (kHasStreamingStores && streaming) {
    StoreStreaming(v.first, to);
    StoreStreaming(v.second, to + kVectorBytes);
  } else {
    Store(v.first, to);
    Store(v.second, to + kVectorBytes);
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_OUTPUT_H
