// Stand-in for CANN's gert::TilingContext.
#pragma once

#include <cstring>

#include "exe_graph/runtime/extended_kernel_context.h"

namespace fe {
class PlatFormInfos;
}

namespace gert {

class TilingData {
 public:
  // CANN does not clear the buffer, so a field that tiling forgets holds junk.
  TilingData() { std::memset(bytes_, 0xA5, sizeof bytes_); }

  size_t GetCapacity() const { return sizeof bytes_; }
  size_t GetDataSize() const { return size_; }
  void SetDataSize(size_t size) { size_ = size; }
  void* GetData() { return bytes_; }

 private:
  alignas(8) uint8_t bytes_[8192];
  size_t size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
 public:
  TilingContext(Node* node, fe::PlatFormInfos* platform)
      : ExtendedKernelContext(node), platform_(platform) {}

  const StorageShape* GetInputShape(size_t index) const {
    return Input(index) ? &Input(index)->shape : nullptr;
  }
  const StorageShape* GetOutputShape(size_t index) const {
    return Output(index) ? &Output(index)->shape : nullptr;
  }
  fe::PlatFormInfos* GetPlatformInfo() const { return platform_; }

  uint64_t GetTilingKey() const { return key_; }
  ge::graphStatus SetTilingKey(uint64_t key) {
    key_ = key;
    return ge::GRAPH_SUCCESS;
  }

  uint32_t GetBlockDim() const { return block_dim_; }
  ge::graphStatus SetBlockDim(uint32_t block_dim) {
    block_dim_ = block_dim;
    return ge::GRAPH_SUCCESS;
  }

  TilingData* GetRawTilingData() { return &data_; }
  template <typename T>
  T* GetTilingData() {
    if (sizeof(T) > data_.GetCapacity()) return nullptr;
    data_.SetDataSize(sizeof(T));
    return static_cast<T*>(data_.GetData());
  }

  size_t GetWorkspaceNum() const { return workspace_count_; }
  size_t* GetWorkspaceSizes(size_t count) {
    if (count > kMaxWorkspaces) return nullptr;
    workspace_count_ = count;
    return workspaces_;
  }

 private:
  static constexpr size_t kMaxWorkspaces = 16;

  fe::PlatFormInfos* platform_;
  uint64_t key_ = 0;
  uint32_t block_dim_ = 0;
  TilingData data_;
  size_t workspace_count_ = 0;
  size_t workspaces_[kMaxWorkspaces] = {};
};

}  // namespace gert
