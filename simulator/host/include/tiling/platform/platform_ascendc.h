// Stand-in for CANN's view of the chip. PlatFormInfos is opaque in CANN; its fields are ours.
#pragma once

#include <cstdint>

namespace platform_ascendc {

enum class CoreMemType { UB = 5 };
enum class SocVersion { ASCEND910 = 0, ASCEND910B, ASCEND310P, ASCEND310B };

}  // namespace platform_ascendc

namespace fe {

class PlatFormInfos {
 public:
  platform_ascendc::SocVersion soc;
  uint32_t cores;
  uint64_t ub_bytes;  // As CANN reports it: the API's scratch area is not deducted.
  uint32_t library_workspace_bytes;
};

}  // namespace fe

namespace platform_ascendc {

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* info) : info_(info) {}

  SocVersion GetSocVersion() const { return info_->soc; }
  uint32_t GetCoreNum() const { return info_->cores; }
  uint32_t GetCoreNumAiv() const { return info_->cores; }
  uint32_t GetLibApiWorkSpaceSize() const { return info_->library_workspace_bytes; }
  void GetCoreMemSize(const CoreMemType&, uint64_t& size) const { size = info_->ub_bytes; }

 private:
  fe::PlatFormInfos* info_;
};

}  // namespace platform_ascendc
