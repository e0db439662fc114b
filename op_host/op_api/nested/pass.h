// One call as a series of other entries' calls. A recipe describes the series to a Pass, once and
// with no addresses. The pass can then be launched any number of times.
//
// Each step is an ordinary two-phase call, so CANN keeps its own rules for types and formats.
#ifndef MS_CAST_V3_NESTED_PASS_H
#define MS_CAST_V3_NESTED_PASS_H

#include "arguments.h"
#include "lookup.h"

namespace ms_cast_v3::nested {

// Every method throws a Failure if CANN refuses the step.
class Pass {
 public:
  // Launches work on the views' first elements, in their order.
  using Action = std::function<void(const std::vector<void*>& addresses, aclrtStream stream)>;

  // Dense and uninitialised. It holds workspace from the first step that names it to the last.
  View Temporary(const Dims& dims, aclDataType type, aclFormat format = ACL_FORMAT_ND);

  // A temporary whose axes lie in the order of `like`'s, and which is broadcast where that is.
  View TemporaryLike(const View& like, aclDataType type);

  // `arguments` are all of the first phase's but the last two; see Argument. A float and a double
  // must have the type that the entry declares.
  template <typename... Types>
  void Call(const Entry& entry, const Types&... arguments) {
    CallWith(entry, kInvoker<Types...>, {ArgumentOf(arguments)...});
  }

  void CallWith(const Entry& entry, Invoker invoker, Arguments arguments);

  // The last call finds out the shape of this argument as it runs, and the caller's tensor gets it.
  void ReportShapeOf(size_t argument);

  // A step that is no aclnn call. The action is kept, so it must own what it captures.
  void Do(const Views& views, Action action);

  // CastV3 converts in the order of `to`'s memory. `from` broadcasts to `to`.
  void Cast(const View& from, const View& to);

  // `x` itself if it has the type already; otherwise a cast into TemporaryLike(x).
  View Converted(const View& x, aclDataType type);

  // `x` itself if it is dense and has the type; otherwise a dense copy.
  View Dense(const View& x, aclDataType type);

  // Ends the description: places the temporaries, and returns the bytes of workspace.
  uint64_t Finish();

  void Launch(void* workspace, aclrtStream stream) const;

 private:
  struct Step {
    Entry entry;
    Invoker invoker;
    Arguments arguments;
    Action action;                        // in place of the entry
    size_t scratch;                       // the block that is the entry's own workspace
    std::optional<size_t> reported = {};  // the argument whose shape the caller gets
  };

  struct Block {
    uint64_t bytes;
    size_t first_step = SIZE_MAX;
    size_t last_step = 0;
    uint64_t offset = 0;
  };

  void Add(Step step, uint64_t scratch_bytes);

  std::vector<Step> steps_;
  std::vector<Block> blocks_;
};

using Recipe = std::function<void(Pass&)>;

// Launches a recipe for a caller that brings no workspace.
void RunNow(const Recipe& recipe, aclrtStream stream);

}  // namespace ms_cast_v3::nested

#endif  // MS_CAST_V3_NESTED_PASS_H
