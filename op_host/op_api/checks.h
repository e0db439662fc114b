// Argument checks that the entries share. Each throws a Failure that names the argument.
#ifndef MS_CAST_V3_CHECKS_H
#define MS_CAST_V3_CHECKS_H

#include <string>

#include "../../op_proto/type_queries.h"
#include "opdev/common_types.h"

namespace ms_cast_v3 {

// Fails with 161002.
[[noreturn]] void Refuse(const std::string& reason);

// Fails with 161001.
void RequireNotNull(const void* argument, const char* name);

// The type must be in the table, the layout plain, the rank within kMaxRank, and a strided view
// must run forwards and stay inside its storage.
void RequireReadable(const aclTensor* tensor, const char* name);

// As RequireReadable; also the shape must be `like`'s, and no two elements may share an address.
void RequireWritable(const aclTensor* tensor, const char* name, const aclTensor* like,
                     const char* like_name);

// `to` is never expanded.
void RequireBroadcast(const aclTensor* operand, const char* name, const aclTensor* to,
                      const char* to_name);

// For a tensor that is readable.
inline const TypeInfo& TypeOf(const aclTensor* tensor) { return *FindType(tensor->GetDataType()); }

// "[2, 3]"
std::string Describe(const op::Shape& shape);

// "float32 (0)", or "type 16" for a number that the table lacks.
std::string DescribeType(int64_t number);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CHECKS_H
