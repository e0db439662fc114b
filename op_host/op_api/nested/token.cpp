#include "token.h"

#include <memory>
#include <mutex>
#include <unordered_set>

#include "../checks.h"
#include "../entry.h"
#include "spare_memory.h"

namespace ms_cast_v3::nested {
namespace {

// CANN deletes an executor through its virtual destructor, so the pass ends with it.
class Token final : public aclOpExecutor {
 public:
  Token(const char* entry, Pass steps, Memory from)
      : name(entry), pass(std::move(steps)), bytes(pass.Finish()), memory(from) {
    DeleteCache();  // A replay of an empty executor would launch nothing, and succeed.
    const std::lock_guard<std::mutex> guard(Living().lock);
    Living().tokens.insert(this);
  }

  ~Token() override {
    const std::lock_guard<std::mutex> guard(Living().lock);
    Living().tokens.erase(this);
  }

  // dynamic_cast cannot tell: CANN also hands out replays and C structures under this type.
  static Token* From(aclOpExecutor* executor) {
    const std::lock_guard<std::mutex> guard(Living().lock);
    return Living().tokens.count(executor) == 0 ? nullptr : static_cast<Token*>(executor);
  }

  const char* const name;
  Pass pass;
  const uint64_t bytes;
  const Memory memory;

 private:
  struct Register {
    std::mutex lock;
    std::unordered_set<const aclOpExecutor*> tokens;
  };

  static Register& Living() {
    static Register& living = *new Register;
    return living;
  }
};

}  // namespace

aclnnStatus PlanRecipe(const char* name, uint64_t* workspace_size, aclOpExecutor** executor,
                       const Recipe& recipe, Memory memory) {
  return Guarded(name, [&] {
    RequireNotNull(workspace_size, "workspaceSize");
    RequireNotNull(executor, "executor");
    Pass pass;
    recipe(pass);
    Token* const token = new Token(name, std::move(pass), memory);
    if (token == nullptr) throw Failure(ACLNN_ERR_INNER_CREATE_EXECUTOR, "no executor");
    *workspace_size = memory == Memory::kSpare ? 0 : token->bytes;
    *executor = token;
  });
}

bool IsToken(aclOpExecutor* executor) { return Token::From(executor) != nullptr; }

aclnnStatus RunRecipe(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                      aclrtStream stream, SecondPhase otherwise) {
  Token* const token = Token::From(executor);
  if (token == nullptr) {
    return (otherwise ? otherwise : CommonOpExecutorRun)(workspace, workspace_size, executor,
                                                         stream);
  }
  const aclnnStatus status = Guarded(token->name, [&] {
    if (token->memory == Memory::kSpare) {
      return token->pass.Launch(SpareMemory(token->bytes, stream).address(), stream);
    }
    if (token->bytes > 0) RequireNotNull(workspace, "workspace");
    if (workspace_size < token->bytes) Refuse("the workspace is smaller than the first call said");
    token->pass.Launch(workspace, stream);
  });
  // This comes last, because the executor destroyed last names the pool that ReleaseHugeMem frees.
  if (!token->IsRepeatable()) aclDestroyAclOpExecutor(token);
  return status;
}

}  // namespace ms_cast_v3::nested
