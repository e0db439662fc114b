#include "lookup.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <unordered_map>
#include <vector>

namespace ms_cast_v3::nested {
namespace {

using Libraries = std::vector<void*>;

// Newest releases first.
constexpr const char* kCannLibraries[] = {
    "libopapi_math.so",        "libopapi_nn.so",        "libopapi_cv.so",
    "libopapi_transformer.so", "libopapi.so",           "libaclnn_math.so",
    "libaclnn_ops_infer.so",   "libaclnn_ops_train.so", "libaclnn_rand.so"};
constexpr const char* kVendorLibrary = "/op_api/lib/libcust_opapi.so";

void* FindIn(const Libraries& libraries, const char* symbol) {
  for (void* library : libraries) {
    void* const function = dlsym(library, symbol);
    if (function != nullptr && !IsInThisLibrary(function)) return function;
  }
  return nullptr;
}

std::vector<std::string> Split(const char* text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text == nullptr ? "" : text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// In the order in which MindSpore and torch_npu search them.
std::vector<std::string> VendorFolders() {
  std::vector<std::string> folders = Split(std::getenv("ASCEND_CUSTOM_OPP_PATH"), ':');
  const char* const opp = std::getenv("ASCEND_OPP_PATH");
  if (opp == nullptr) return folders;
  const std::string vendors = std::string(opp) + "/vendors/", key = "load_priority=";
  std::ifstream config(vendors + "config.ini");
  for (std::string line; std::getline(config, line);) {
    if (line.compare(0, key.size(), key) != 0) continue;
    for (const std::string& name : Split(&line[key.size()], ',')) folders.push_back(vendors + name);
  }
  return folders;
}

// Nothing here is ever destroyed: MindSpore plans operators from its own exit handlers.

const Libraries& CannLibraries() {
  static const Libraries& libraries = *[] {
    auto* found = new Libraries;
    for (const char* name : kCannLibraries) {
      if (void* library = dlopen(name, RTLD_LAZY)) found->push_back(library);
    }
    return found;
  }();
  return libraries;
}

// A vendor ahead of us has had its turn, and may be the very one that is passing the call on.
const Libraries& LaterLibraries() {
  static const Libraries& libraries = *[] {
    Libraries vendors;
    for (const std::string& folder : VendorFolders()) {
      if (void* library = dlopen((folder + kVendorLibrary).c_str(), RTLD_LAZY)) {
        if (std::count(vendors.begin(), vendors.end(), library) == 0) vendors.push_back(library);
      }
    }
    const auto ours = std::find_if(vendors.begin(), vendors.end(), [](void* library) {
      return IsInThisLibrary(dlsym(library, "aclnnCastV3"));
    });
    auto* found = new Libraries(ours, vendors.end());
    found->insert(found->end(), CannLibraries().begin(), CannLibraries().end());
    return found;
  }();
  return libraries;
}

class Directory {
 public:
  explicit Directory(const Libraries& libraries) : libraries_(libraries) {}

  Entry Find(const std::string& name) {
    const std::lock_guard<std::mutex> guard(lock_);
    const auto [place, is_new] = entries_.try_emplace(name);
    if (is_new) {
      place->second = {place->first.c_str(),
                       FindIn(libraries_, (name + "GetWorkspaceSize").c_str()),
                       reinterpret_cast<SecondPhase>(FindIn(libraries_, name.c_str()))};
    }
    return place->second;
  }

 private:
  const Libraries& libraries_;
  std::mutex lock_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace

bool IsInThisLibrary(const void* function) {
  Dl_info theirs, ours;
  return dladdr(function, &theirs) != 0 && dladdr(kCannLibraries, &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

std::string EarlierVendorWith(const char* symbol) {
  for (const std::string& folder : VendorFolders()) {
    const std::string path = folder + kVendorLibrary;
    void* const library = dlopen(path.c_str(), RTLD_LAZY);
    if (library == nullptr) continue;
    if (IsInThisLibrary(dlsym(library, "aclnnCastV3"))) break;
    if (dlsym(library, symbol) != nullptr) return path;
  }
  return "";
}

Entry Cann(const std::string& name) {
  static Directory& directory = *new Directory(CannLibraries());
  return directory.Find(name);
}

Entry Next(const std::string& name) {
  static Directory& directory = *new Directory(LaterLibraries());
  return directory.Find(name);
}

void* FindInCann(const char* symbol) { return FindIn(CannLibraries(), symbol); }

std::string DescribeAbsence(const std::string& name) {
  return "this call needs CANN's " + name +
         ", which is not in libopapi.so or the libraries beside it; install CANN's kernels (ops) "
         "package for this chip";
}

}  // namespace ms_cast_v3::nested
