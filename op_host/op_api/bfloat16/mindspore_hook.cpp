// All that this library knows of MindSpore's insides.
//
// MindSpore reaches each function of CANN's runtime through an exported std::function, such as
// mindspore::device::ascend::aclopCompileAndExecute_. We put our own around some of them. Nothing
// promises their types, so we do that only on the releases that we have run.
#include "mindspore_hook.h"

#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <unordered_map>

#include "../entry.h"
#include "single_operator.h"

namespace ms_cast_v3::bfloat16::mindspore_hook {
namespace {

constexpr const char* kReleasesRun[] = {"2.10.0"};
constexpr const char* kRuntimePlugin = "libmindspore_ascend_res_manager.so";
constexpr const char* kOperatorPlugin = "libmindspore_ops_ascend.so";
constexpr const char* kGetOpApiFunc = "_ZN9mindspore6device6ascend12GetOpApiFuncEPKc";
constexpr const char* kVersionFile = "/../../../version.py";  // from the runtime plugin's folder
constexpr int kDeviceMemory = 0;                              // ACL_MEMTYPE_DEVICE

// CANN's aclTensorDesc, aclDataBuffer and aclopAttr are opaque, and its enumerations are ints.
using Handle = void*;
using Execute = aclError(const char* type, int, Handle* input_descs, Handle* inputs, int,
                         Handle* output_descs, Handle* outputs, Handle attributes, int engine,
                         int compile_flag, const char* path, aclrtStream);

void* FindInPlugin(const char* plugin, const std::string& symbol) {
  void* const library = dlopen(plugin, RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ? nullptr : dlsym(library, symbol.c_str());
}

void* FindSlot(const std::string& function) {
  const std::string name = std::to_string(function.size() + 1) + function + "_";
  return FindInPlugin(kRuntimePlugin, "_ZN9mindspore6device6ascend" + name + "E");
}

template <typename Signature>
std::function<Signature>& Slot(const char* function) {
  auto* const slot = static_cast<std::function<Signature>*>(FindSlot(function));
  if (slot != nullptr && *slot) return *slot;
  throw std::runtime_error(std::string("this MindSpore has not loaded CANN's ") + function +
                           "; check CANN's installation with `ms-cast-v3 doctor`");
}

std::string Release() {
  Dl_info plugin;
  if (dladdr(FindSlot("aclopCompileAndExecute"), &plugin) == 0) return "of an unknown release";
  const std::string path = plugin.dli_fname;
  std::ifstream file(path.substr(0, path.rfind('/')) + kVersionFile);
  std::string before, release;  // __version__ = '2.10.0'
  return getline(file, before, '\'') && getline(file, release, '\'') ? release
                                                                     : "of an unknown release";
}

bool HasBeenRun(const std::string& release) {
  return std::count(std::begin(kReleasesRun), std::end(kReleasesRun), release) > 0;
}

void RequireKnownRelease() {
  const std::string release = Release();
  if (HasBeenRun(release)) return;
  throw std::runtime_error(
      "it uses private parts of MindSpore, and has not been run on MindSpore " + release +
      "; pip install mindspore==" + std::end(kReleasesRun)[-1]);
}

// Has `note` see each call's arguments first.
template <typename Returned, typename... Declared, typename Note>
void Watch(const char* function, Note note) {
  auto& slot = Slot<Returned(Declared...)>(function);
  slot = [cann = slot, note](Declared... arguments) {
    note(arguments...);
    return cann(arguments...);
  };
}

// What CANN was told about its opaque objects. A record stays where it is until it is erased.
template <typename Record>
class Notes {
 public:
  Record& Start(Handle object) {
    const std::lock_guard<std::mutex> guard(lock_);
    return records_[object] = {};
  }
  Record* Find(Handle object) {
    const std::lock_guard<std::mutex> guard(lock_);
    const auto found = records_.find(object);
    return found == records_.end() ? nullptr : &found->second;
  }
  void Erase(Handle object) {
    const std::lock_guard<std::mutex> guard(lock_);
    records_.erase(object);
  }

  static Notes& Kept() {
    static Notes& notes = *new Notes;
    return notes;
  }

 private:
  std::mutex lock_;
  std::unordered_map<Handle, Record> records_;
};

// Attributes.

void NoteAttribute(Handle object, const char* name, Attribute value) {
  if (Attributes* all = Notes<Attributes>::Kept().Find(object)) (*all)[name] = std::move(value);
}

template <typename T>
void WatchNumber(const char* setter) {
  Watch<aclError, Handle, const char*, T>(setter, [](Handle object, const char* name, T value) {
    NoteAttribute(object, name, {{static_cast<double>(value)}, ""});
  });
}

template <typename T>
void WatchList(const char* setter) {
  Watch<aclError, Handle, const char*, int, const T*>(
      setter, [](Handle object, const char* name, int count, const T* values) {
        NoteAttribute(object, name, {{values, values + count}, ""});
      });
}

void WrapAttributes() {
  static std::once_flag once;
  std::call_once(once, [] {
    Dl_info own;  // MindSpore now holds our functions, even after it has closed its libraries.
    if (dladdr(kReleasesRun, &own) != 0) dlopen(own.dli_fname, RTLD_LAZY | RTLD_NODELETE);
    WatchNumber<uint8_t>("aclopSetAttrBool");
    WatchNumber<int64_t>("aclopSetAttrInt");
    WatchNumber<float>("aclopSetAttrFloat");
    WatchList<int64_t>("aclopSetAttrListInt");
    WatchList<float>("aclopSetAttrListFloat");
    Watch<aclError, Handle, const char*, const char*>(
        "aclopSetAttrString", [](Handle object, const char* name, const char* text) {
          NoteAttribute(object, name, {{}, text});
        });
    auto& create = Slot<Handle()>("aclopCreateAttr");
    create = [cann = create] {
      const Handle object = cann();
      Notes<Attributes>::Kept().Start(object);
      return object;
    };
  });
}

// Descriptions of tensors, which MindSpore makes anew for each launch.

struct Description {
  aclDataType type;
  Dims dims;
  aclFormat format;
  std::optional<aclFormat> stored_format;
  std::optional<Dims> stored_dims;
  std::optional<std::string> name;
  std::optional<int> placement;
  std::optional<std::vector<char>> constant;
};
using Descriptions = Notes<Description>;

// CANN's own functions, with which we make descriptions that need no notes.
struct Runtime {
#define MS_CAST_V3_SLOT(name, ...) std::function<__VA_ARGS__> name = Slot<__VA_ARGS__>(#name)
  MS_CAST_V3_SLOT(aclCreateTensorDesc, Handle(aclDataType, int, const int64_t*, aclFormat));
  MS_CAST_V3_SLOT(aclSetTensorFormat, aclError(Handle, aclFormat));
  MS_CAST_V3_SLOT(aclSetTensorShape, aclError(Handle, int, const int64_t*));
  MS_CAST_V3_SLOT(aclSetTensorDescName, void(Handle, const char*));
  MS_CAST_V3_SLOT(aclSetTensorPlaceMent, aclError(Handle, int));
  MS_CAST_V3_SLOT(aclSetTensorConst, aclError(Handle, void*, size_t));
  MS_CAST_V3_SLOT(aclDestroyTensorDesc, void(Handle));
  MS_CAST_V3_SLOT(aclCreateDataBuffer, Handle(void*, size_t));
  MS_CAST_V3_SLOT(aclGetDataBufferAddr, void*(Handle));
  MS_CAST_V3_SLOT(aclDestroyDataBuffer, aclError(Handle));
  MS_CAST_V3_SLOT(aclGetRecentErrMsg, const char*());
  MS_CAST_V3_SLOT(aclopCompileAndExecute, Execute);
  MS_CAST_V3_SLOT(aclopCompileAndExecuteV2, Execute);
#undef MS_CAST_V3_SLOT
};

template <typename... Values, typename Change>
void WatchSetter(const char* setter, Change change) {
  Watch<aclError, Handle, Values...>(setter, [change](Handle object, Values... values) {
    if (Description* description = Descriptions::Kept().Find(object))
      change(*description, values...);
  });
}

void WrapDescriptions(const Runtime& cann) {
  Slot<Handle(aclDataType, int, const int64_t*, aclFormat)>("aclCreateTensorDesc") =
      [&cann](aclDataType type, int rank, const int64_t* dims, aclFormat format) {
        const Handle object = cann.aclCreateTensorDesc(type, rank, dims, format);
        Descriptions::Kept().Start(object) = {type, {dims, dims + rank}, format, {}, {}, {}, {},
                                              {}};
        return object;
      };
  WatchSetter<aclFormat>("aclSetTensorFormat",
                         [](Description& to, aclFormat format) { to.stored_format = format; });
  WatchSetter<int, const int64_t*>("aclSetTensorShape",
                                   [](Description& to, int rank, const int64_t* dims) {
                                     to.stored_dims.emplace(dims, dims + rank);
                                   });
  WatchSetter<int>("aclSetTensorPlaceMent",
                   [](Description& to, int memory) { to.placement = memory; });
  WatchSetter<void*, size_t>("aclSetTensorConst", [](Description& to, void* data, size_t bytes) {
    to.constant.emplace(static_cast<char*>(data), static_cast<char*>(data) + bytes);
  });
  Watch<void, Handle, const char*>("aclSetTensorDescName", [](Handle object, const char* name) {
    if (Description* description = Descriptions::Kept().Find(object)) description->name = name;
  });
  Watch<void, Handle>("aclDestroyTensorDesc",
                      [](Handle object) { Descriptions::Kept().Erase(object); });
}

// Calls.

// One of a call's inputs or outputs, as MindSpore gave it.
struct Given {
  Handle desc;
  Handle buffer;
  Description* description;  // null for a tensor that is left out

  bool IsOnHost() const {
    return description != nullptr && (description->constant || description->placement.value_or(
                                                                   kDeviceMemory) != kDeviceMemory);
  }
};

View ViewOf(const Runtime& cann, const Given& given) {
  if (given.description == nullptr) return {};
  auto& [type, dims, format, stored_format, stored_dims, name, placement, constant] =
      *given.description;
  void* const address = constant ? constant->data() : cann.aclGetDataBufferAddr(given.buffer);
  return View::Dense(dims, type, stored_format.value_or(format), {nullptr, address});
}

// The description and the buffer of a tensor that stands for a given one.
class Substitute {
 public:
  Substitute(const Runtime& cann, const Given& given, const View& view, void* address)
      : cann_(cann),
        desc_(cann.aclCreateTensorDesc(view.type, view.Rank(), view.dims.data(), view.format)),
        buffer_(cann.aclCreateDataBuffer(address, view.Count() * aclDataTypeSize(view.type))) {
    cann.aclSetTensorFormat(desc_, view.format);
    cann.aclSetTensorShape(desc_, view.Rank(), view.dims.data());
    if (given.description != nullptr && given.description->name) {
      cann.aclSetTensorDescName(desc_, given.description->name->c_str());
    }
  }
  ~Substitute() {
    cann_.aclDestroyTensorDesc(desc_);
    cann_.aclDestroyDataBuffer(buffer_);
  }
  Substitute(const Substitute&) = delete;
  Substitute& operator=(const Substitute&) = delete;

  Handle desc() const { return desc_; }
  Handle buffer() const { return buffer_; }

 private:
  const Runtime& cann_;
  Handle desc_;
  Handle buffer_;
};

// Launches the operator on the inputs and then the outputs.
using Launch = std::function<aclError(Handle* descs, Handle* buffers, aclrtStream)>;

SingleCall::Launcher LauncherOf(const Runtime& cann, const std::vector<Given>& given,
                                Launch launch) {
  return [&cann, &given, launch](const Views& views, const std::vector<void*>& addresses,
                                 aclrtStream stream) {
    std::vector<std::unique_ptr<Substitute>> substitutes;
    std::vector<Handle> descs, buffers;
    for (size_t index = 0; index < given.size(); ++index) {
      const View own = ViewOf(cann, given[index]), &view = views[index];
      const bool is_same = view.base == own.base && view.type == own.type &&
                           view.dims == own.dims && view.offset == 0;
      if (!is_same) {
        substitutes.push_back(
            std::make_unique<Substitute>(cann, given[index], view, addresses[index]));
      }
      descs.push_back(is_same ? given[index].desc : substitutes.back()->desc());
      buffers.push_back(is_same ? given[index].buffer : substitutes.back()->buffer());
    }
    if (const aclError status = launch(descs.data(), buffers.data(), stream)) {
      throw Failure(status, "CANN refused it in the types that stand for bfloat16");
    }
  };
}

// `sizes_outputs` is for the call by which an operator finds out its outputs' shapes as it runs.
void WrapExecute(const Runtime& cann, const char* function, bool sizes_outputs) {
  auto& slot = Slot<Execute>(function);
  slot = [&cann, sizes_outputs, execute = slot](
             const char* type, int input_count, Handle* input_descs, Handle* inputs,
             int output_count, Handle* output_descs, Handle* outputs, Handle attributes, int engine,
             int compile_flag, const char* path, aclrtStream stream) -> aclError {
    std::vector<Given> given;
    SingleCall call{type, {}, {}, {}, nullptr, nullptr};
    for (int index = 0; index < input_count + output_count; ++index) {
      const bool is_input = index < input_count;
      const Handle desc = is_input ? input_descs[index] : output_descs[index - input_count];
      const Handle buffer = is_input ? inputs[index] : outputs[index - input_count];
      given.push_back({desc, buffer, Descriptions::Kept().Find(desc)});
      (is_input ? call.inputs : call.outputs).push_back(ViewOf(cann, given.back()));
      if (is_input) call.is_on_host.push_back(given.back().IsOnHost());
    }
    const auto is_unknown = [](const Given& each) { return each.desc && !each.description; };
    if (std::any_of(given.begin(), given.end(), is_unknown)) {
      return Guarded(type, [] { Refuse("it was prepared while another thread enabled bfloat16"); });
    }
    const SingleRow* const row = sizes_outputs ? nullptr : SingleRow::Find(type);
    if (!IsOurs(call, row)) {
      return execute(type, input_count, input_descs, inputs, output_count, output_descs, outputs,
                     attributes, engine, compile_flag, path, stream);
    }
    static const Attributes& none = *new Attributes;
    call.attributes = attributes == nullptr ? &none : Notes<Attributes>::Kept().Find(attributes);
    call.launch = LauncherOf(cann, given, [&](Handle* descs, Handle* buffers, aclrtStream on) {
      return execute(type, input_count, descs, buffers, output_count, descs + input_count,
                     buffers + input_count, attributes, engine, compile_flag, path, on);
    });
    return Guarded(type, [&] { RunSingle(call, row, stream); });
  };
}

// MindSpore shows CANN's message when an entry refuses a call, and names the entry itself.
void WrapErrors(const Runtime& cann) {
  Slot<const char*()>("aclGetRecentErrMsg") = [&cann] {
    const char* const original = cann.aclGetRecentErrMsg();
    if (original == nullptr || strcasestr(original, "bfloat16") == nullptr ||
        std::strstr(original, "ms_cast_v3") != nullptr) {
      return original;
    }
    thread_local std::string message;
    return (message = original + std::string("\n") + kNoRowAdvice + ".\n").c_str();
  };
}

}  // namespace

bool HasMindSpore() { return dlopen(kRuntimePlugin, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

void WatchAttributes() {
  if (!HasMindSpore() || !HasBeenRun(Release())) return;
  const char* const chip = aclrtGetSocName();
  if (chip == nullptr || std::strstr(chip, "310P") == nullptr) return;
  try {
    WrapAttributes();
  } catch (const std::runtime_error&) {  // Whoever enables bfloat16 meets it again.
  }
}

void BeforeTheDeviceStarts(void (*action)()) {
  RequireKnownRelease();
  Watch<aclError, int32_t>("aclrtSetDevice", [action](int32_t) { action(); });
}

void TakeSingleOperators() {
  if (!HasMindSpore()) return;
  RequireKnownRelease();
  const Runtime& cann = *new Runtime;  // finds every function before any is changed
  WrapAttributes();
  WrapDescriptions(cann);
  WrapExecute(cann, "aclopCompileAndExecute", false);
  WrapExecute(cann, "aclopCompileAndExecuteV2", true);
  WrapErrors(cann);
}

void RequireFoundHere(const char* symbol) {
  const auto find =
      reinterpret_cast<void* (*)(const char*)>(FindInPlugin(kOperatorPlugin, kGetOpApiFunc));
  if (find == nullptr || nested::IsInThisLibrary(find(symbol))) return;
  throw std::runtime_error(
      "MindSpore chose its operator libraries before ms_cast_v3 was imported; import ms_cast_v3 "
      "before the first operator runs, or start the program with `ms-cast-v3 run`");
}

}  // namespace ms_cast_v3::bfloat16::mindspore_hook
