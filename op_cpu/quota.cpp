#include "quota.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace ms_cast_v3 {
namespace {

using Words = std::vector<std::string>;

// Empty if the file cannot be read.
std::string Read(const std::string& path) {
  std::string text;
  if (std::FILE* file = std::fopen(path.c_str(), "re")) {
    char piece[4096];
    while (const size_t size = std::fread(piece, 1, sizeof piece, file)) text.append(piece, size);
    std::fclose(file);
  }
  return text;
}

// The last of `most` words takes all that is left.
Words Split(const std::string& text, char separator, size_t most = SIZE_MAX) {
  Words words;
  for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
    end = words.size() + 1 < most ? text.find(separator, begin) : std::string::npos;
    words.push_back(text.substr(begin, end - begin));
  }
  return words;
}

bool ListsCpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// mountinfo writes a space as \040.
std::string Unescaped(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    unsigned code;
    if (std::sscanf(&path[at], "\\%3o", &code) == 1)
      path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

// No limit is written "max" in version 2, and -1 in version 1.
long long GroupQuota(const std::string& folder, bool unified) {
  const std::string text =
      unified ? Read(folder + "/cpu.max")
              : Read(folder + "/cpu.cfs_quota_us") + " " + Read(folder + "/cpu.cfs_period_us");
  long long quota, period;
  const bool limited = std::sscanf(text.c_str(), "%lld %lld", &quota, &period) == 2;
  return limited && quota > 0 && period > 0 ? (quota - 1) / period + 1 : INT_MAX;
}

// The process's group as a path below a mount that shows `top` and what lies under it.
std::string GroupBelow(const std::string& top, const Words& memberships, bool unified) {
  const std::string prefix = top == "/" ? "" : top;
  for (const std::string& line : memberships) {
    const Words fields = Split(line, ':', 3);  // number:controllers:path
    if (fields.size() < 3 || !(unified ? fields[1].empty() : ListsCpu(fields[1]))) continue;
    if ((fields[2] + "/").rfind(prefix + "/", 0) == 0) return fields[2].substr(prefix.size());
  }
  return "";
}

}  // namespace

int CpuQuota() {
  const Words memberships = Split(Read("/proc/self/cgroup"), '\n');
  long long cpus = INT_MAX;
  for (const std::string& line : Split(Read("/proc/self/mountinfo"), '\n')) {
    // id parent device top mount-point options... - type source controllers
    const Words fields = Split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    const bool unified = dash[1] == "cgroup2";
    if (!unified && !(dash[1] == "cgroup" && ListsCpu(dash[3]))) continue;
    std::string folder = Unescaped(fields[4]);
    for (const std::string& name :
         Split(GroupBelow(Unescaped(fields[3]), memberships, unified), '/')) {
      folder += "/" + name;
      cpus = std::min(cpus, GroupQuota(folder, unified));
    }
  }
  return cpus == INT_MAX ? 0 : static_cast<int>(cpus);
}

}  // namespace ms_cast_v3
