// Linked with a package's host sources, to hand their OpDefs to the stand-in libnnopbase.so.
#include "register/op_def_registry.h"

extern "C" __attribute__((visibility("default"))) void ListOperators(
    std::vector<ops::OpDef>* definitions) {
  for (const std::string& op_type : ops::OpDefFactory::GetAllOp()) {
    definitions->push_back(ops::OpDefFactory::OpDefCreate(op_type.c_str()));
  }
}
