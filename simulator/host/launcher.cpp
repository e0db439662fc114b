#include "simulator/host/launcher.h"

#include <dlfcn.h>

#include <algorithm>

#include "op_proto/type_queries.h"
#include "simulator/chip/core.h"

namespace ms_cast_v3::sim {
namespace {

std::vector<gert::TensorSlot> SlotsOf(const std::vector<Tensor>& tensors) {
  std::vector<gert::TensorSlot> slots;
  for (const Tensor& tensor : tensors) slots.emplace_back(tensor.shape, tensor.dtype);
  return slots;
}

const KernelEntry* FindEntry(const KernelTable& table, const Call& call) {
  std::vector<int> types;
  for (const Tensor& tensor : call.inputs) types.push_back(tensor.dtype);
  for (const Tensor& tensor : call.outputs) types.push_back(tensor.dtype);
  if (static_cast<int>(types.size()) != table.tensors) return nullptr;
  for (int i = 0; i < table.count; ++i) {
    if (std::equal(types.begin(), types.end(), table.entries[i].types)) return &table.entries[i];
  }
  return nullptr;
}

void AddRegions(const std::vector<Tensor>& tensors, bool outputs, std::vector<Region>& regions) {
  int index = 0;
  for (const Tensor& tensor : tensors) {
    int64_t bytes = FindType(tensor.dtype)->bytes;
    for (int64_t dim : tensor.shape) bytes *= dim;
    const auto start = reinterpret_cast<int64_t>(tensor.data);
    regions.push_back({(outputs ? "output " : "input ") + std::to_string(index++), start,
                       start + bytes, outputs});
  }
}

}  // namespace

fe::PlatFormInfos PlatformOf(const std::string& soc) {
  const ChipSpec& spec = SpecOf(soc);
  return {static_cast<platform_ascendc::SocVersion>(spec.soc_version), spec.cores,
          spec.reported_ub_bytes, spec.library_workspace_bytes};
}

Tiling Tile(const fe::PlatFormInfos& platform, TilingFunction function, const Call& call) {
  gert::Node node{"node", SlotsOf(call.inputs), SlotsOf(call.outputs), call.attributes};
  fe::PlatFormInfos reported = platform;
  gert::TilingContext context(&node, &reported);
  if (function(&context) != ge::GRAPH_SUCCESS) {
    throw TilingError("the tiling function refused the call");
  }
  const uint32_t blocks = context.GetBlockDim();
  if (blocks == 0 || blocks > platform.cores) {
    throw TilingError("SetBlockDim: " + std::to_string(blocks) + " blocks for " +
                      std::to_string(platform.cores) + " cores");
  }
  gert::TilingData& data = *context.GetRawTilingData();
  if (data.GetDataSize() > data.GetCapacity()) throw TilingError("SetDataSize: beyond capacity");
  const auto* bytes = static_cast<const uint8_t*>(data.GetData());
  const size_t workspace = context.GetWorkspaceNum() > 0 ? *context.GetWorkspaceSizes(1) : 0;
  return {blocks, context.GetTilingKey(), {bytes, bytes + data.GetDataSize()}, workspace};
}

Kernel::Kernel(const std::string& library_path) {
  void* library = dlopen(library_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  table_ =
      static_cast<const KernelTable*>(library ? dlsym(library, "ms_cast_v3_kernels") : nullptr);
  if (table_ == nullptr) throw std::runtime_error(dlerror());
}

Cost Kernel::Run(const Call& call, const Tiling& tiling, uint64_t seed,
                 const CostModel& model) const {
  const KernelEntry* entry = FindEntry(*table_, call);
  if (entry == nullptr) throw std::invalid_argument("no kernel was built for these types");
  std::vector<Region> regions;
  AddRegions(call.inputs, false, regions);
  AddRegions(call.outputs, true, regions);
  std::vector<uint8_t*> arguments;
  for (const Region& region : regions)
    arguments.push_back(reinterpret_cast<uint8_t*>(region.start));
  arguments.push_back(nullptr);  // The workspace, which no kernel here may touch.
  arguments.push_back(const_cast<uint8_t*>(tiling.data.data()));

  Launch launch{SpecOf(table_->soc), GlobalMemory(regions), tiling.key, tiling.data, seed, model};
  Cost cost;
  for (uint32_t index = 0; index < tiling.block_dim; ++index) {
    Core core(launch, index);
    core.Run([&] { entry->run(arguments.data()); });
    cost.cores.push_back(core.cost);
  }
  for (const auto& [name, part] : launch.by_call) {
    cost.by_call[name].calls += part.calls;
    cost.by_call[name].repeats += part.repeats;
    cost.by_call[name].conflicts += part.conflicts;
  }
  return cost;
}

}  // namespace ms_cast_v3::sim
