// Stand-in for CANN's OP_ADD. Each shared library has a registry of its own.
#pragma once

#include "register/op_def.h"

namespace ops {

class __attribute__((visibility("hidden"))) OpDefFactory {
 public:
  using Creator = OpDef (*)(const char*);

  static int OpDefRegister(const char* type, Creator creator) {
    Creators()[type] = creator;
    return 0;
  }

  // Throws std::out_of_range for a type that was never added.
  static OpDef OpDefCreate(const char* type) { return Creators().at(type)(type); }

  static std::vector<std::string> GetAllOp() {
    std::vector<std::string> types;
    for (const auto& entry : Creators()) types.push_back(entry.first);
    return types;
  }

 private:
  static std::map<std::string, Creator>& Creators() {
    static std::map<std::string, Creator> creators;
    return creators;
  }
};

}  // namespace ops

#define OP_ADD(op_type)                                              \
  static int g_##op_type##_added = ops::OpDefFactory::OpDefRegister( \
      #op_type, [](const char* name) -> ops::OpDef { return op_type(name); })
