// Finds other libraries' aclnn entries by name. It never finds ours, though we export many of the
// same names.
//
// CANN's libraries change name between releases and come in a package of their own, so they are
// opened on first need rather than linked.
#ifndef MS_CAST_V3_NESTED_LOOKUP_H
#define MS_CAST_V3_NESTED_LOOKUP_H

#include <string>

#include "aclnn/acl_meta.h"

namespace ms_cast_v3::nested {

using SecondPhase = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

// Both phases of an entry. They are null if no library has it.
struct Entry {
  explicit operator bool() const { return first != nullptr && second != nullptr; }

  const char* name;
  void* first;
  SecondPhase second;
};

// CANN's own entry, such as "aclnnMm".
Entry Cann(const std::string& name);

// The entry that a framework would have found without us: a later vendor library's, or CANN's.
Entry Next(const std::string& name);

// Whether the function is this library's own.
bool IsInThisLibrary(const void* function);

// The path of a vendor library ahead of this one in which frameworks find the symbol, or nothing.
std::string EarlierVendorWith(const char* symbol);

// Any function of CANN's operator libraries, or null.
void* FindInCann(const char* symbol);

// The message for a call that needs what no library has.
std::string DescribeAbsence(const std::string& name);

}  // namespace ms_cast_v3::nested

// One of this library's entries, such as aclnnCastV3.
#define MS_CAST_V3_OWN_ENTRY(name) \
  (ms_cast_v3::nested::Entry{#name, reinterpret_cast<void*>(&name##GetWorkspaceSize), &name})

#endif  // MS_CAST_V3_NESTED_LOOKUP_H
