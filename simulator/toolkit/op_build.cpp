// Stands in for CANN's op_build: linked with a project's host sources, it writes what they
// register into aic-<soc>-ops-info.ini, and the generated sources beside that.
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

#include "register/op_def_registry.h"

namespace {

std::string FileStem(const std::string& op_type) {
  std::string stem;
  for (char letter : op_type) {
    if (std::isupper(letter) && !stem.empty()) stem += '_';
    stem += static_cast<char>(std::tolower(letter));
  }
  return stem;
}

void WriteTensors(std::ostream& ini, const char* role, const std::vector<ops::OpParamDef>& all) {
  for (size_t index = 0; index < all.size(); ++index) {
    ini << role << index << ".dtype=";
    for (ge::DataType type : all[index].GetDataTypes()) ini << static_cast<int>(type) << ' ';
    ini << '\n';
  }
}

void WriteInfo(std::ostream& ini, ops::OpDef& def) {
  ini << '[' << def.GetOpType() << "]\nopFile.value=" << FileStem(def.GetOpType()) << '\n';
  WriteTensors(ini, "input", def.GetInputs());
  WriteTensors(ini, "output", def.GetOutputs());
  ini << "attr.list=";
  for (const ops::OpAttrDef& attribute : def.GetAttrs()) ini << attribute.GetName() << ' ';
  ini << '\n';
}

}  // namespace

int main(int, char** arguments) {
  const char* fault = std::getenv("STAND_IN_FAULT");
  if (fault != nullptr && std::string(fault) == "op_build") {
    std::cerr << "opbuild ops error: an injected fault\n";
    return 1;
  }
  const std::string folder = std::string(arguments[1]) + '/';
  std::ofstream(folder + "op_proto.cc") << "// The operators' prototypes.\n";
  for (const std::string& type : ops::OpDefFactory::GetAllOp()) {
    ops::OpDef def = ops::OpDefFactory::OpDefCreate(type.c_str());
    for (const auto& config : def.AICore().GetAICoreConfigs()) {
      std::ofstream ini(folder + "aic-" + config.first + "-ops-info.ini", std::ios::app);
      WriteInfo(ini, def);
    }
    // CANN's generated entries have the same names as ours, and check next to nothing.
    const std::string stem = folder + "aclnn_" + FileStem(type);
    std::ofstream(stem + ".h") << "aclnnStatus aclnn" << type << "GetWorkspaceSize(generated);\n";
    std::ofstream(stem + ".cpp") << "#error The generated entry must not be built.\n";
  }
  return 0;
}
