// The launcher as C functions, for simulator/_bridge.py. Each returns JSON, which stays valid until
// the thread's next call; or, after "!", an exception's kind and message.
#include <sstream>
#include <utility>

#include "simulator/host/launcher.h"

namespace ms_cast_v3::sim {

struct BridgeTensor {
  void* data;
  const int64_t* shape;
  int64_t rank;
  int64_t dtype;
};

struct BridgeAttribute {
  int64_t value;
  int64_t is_bool;
};

// The outputs follow the inputs.
struct BridgeCall {
  const BridgeTensor* tensors;
  int64_t tensor_count;
  int64_t input_count;
  const BridgeAttribute* attributes;
  int64_t attribute_count;

  Call ToCall() const {
    Call call;
    for (int64_t i = 0; i < tensor_count; ++i) {
      const BridgeTensor& t = tensors[i];
      (i < input_count ? call.inputs : call.outputs)
          .push_back({t.data, {t.shape, t.shape + t.rank}, static_cast<ge::DataType>(t.dtype)});
    }
    for (int64_t i = 0; i < attribute_count; ++i) {
      const int64_t value = attributes[i].value;
      call.attributes.push_back(attributes[i].is_bool ? gert::Attribute(value != 0)
                                                      : gert::Attribute(value));
    }
    return call;
  }
};

namespace {

template <typename Write>
const char* Answer(Write write) {
  thread_local std::string answer;
  try {
    std::ostringstream json;
    json.precision(17);
    write(json);
    answer = json.str();
  } catch (const Violation& error) {
    answer = std::string("!Violation ") + error.what();
  } catch (const TilingError& error) {
    answer = std::string("!TilingError ") + error.what();
  } catch (const std::exception& error) {
    answer = std::string("!ValueError ") + error.what();
  }
  return answer.c_str();
}

// Writes a JSON list, with write(item) between each item's own brackets.
template <typename Items, typename Write>
void WriteRows(std::ostream& json, const Items& items, Write write) {
  const char* separator = "";
  json << "[";
  for (const auto& item : items) {
    json << std::exchange(separator, ",") << "[";
    write(item);
    json << "]";
  }
  json << "]";
}

}  // namespace

#pragma GCC visibility push(default)

// `cores` and `ub_bytes` replace what the platform reports, unless they are 0.
extern "C" const char* ms_cast_v3_sim_tile(const BridgeCall* call, const char* soc, uint32_t cores,
                                           uint64_t ub_bytes, TilingFunction function) {
  return Answer([&](std::ostream& json) {
    fe::PlatFormInfos platform = PlatformOf(soc);
    if (cores != 0) platform.cores = cores;
    if (ub_bytes != 0) platform.ub_bytes = ub_bytes;
    const Tiling tiling = Tile(platform, function, call->ToCall());
    json << "[" << tiling.block_dim << "," << tiling.key << "," << tiling.workspace_bytes << ",\""
         << std::hex;
    for (uint8_t byte : tiling.data) json << (byte >> 4) << (byte & 15);
    json << "\"]";
  });
}

extern "C" const char* ms_cast_v3_sim_run(const BridgeCall* call, const char* library,
                                          uint32_t block_dim, uint64_t key, const uint8_t* data,
                                          uint64_t data_bytes, uint64_t seed,
                                          const CostModel* model) {
  return Answer([&](std::ostream& json) {
    const Tiling tiling{block_dim, key, {data, data + data_bytes}, 0};
    const Cost cost = Kernel(library).Run(call->ToCall(), tiling, seed, *model);
    json << "[";
    WriteRows(json, cost.cores, [&](const CoreCost& core) {
      json << core.cycles << "," << core.issue_cycles << "," << core.vector_cycles << ","
           << core.ddr_cycles << "," << core.calls << "," << core.repeats << "," << core.conflicts
           << "," << core.bytes_read << "," << core.bytes_written << "," << core.ub_bytes;
    });
    json << ",";
    WriteRows(json, cost.by_call, [&](const auto& row) {
      json << '"' << row.first << "\"," << row.second.calls << "," << row.second.repeats << ","
           << row.second.conflicts;
    });
    json << "]";
  });
}

#pragma GCC visibility pop

}  // namespace ms_cast_v3::sim
