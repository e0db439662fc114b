// The thread pool. It uses pthreads directly: std::thread and std::condition_variable would tie the
// library to a libstdc++ as new as the compiler's, which a conda Python often does not load.
#include "parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <new>

#include "api.h"
#include "float_environment.h"
#include "loops.h"
#include "quota.h"
#include "settings.h"
#include "streaming.h"

namespace ms_cast_v3 {
namespace {

// Memory bandwidth runs out long before a large host's cores do.
constexpr int kMaxDefaultThreads = 16;
// About what it takes to sleep and be woken, so waiting never costs more than twice the ideal.
constexpr std::chrono::microseconds kSpin{50};
// How long calls go on using the CPUs that the process had, after its affinity changes.
constexpr std::chrono::microseconds kAffinityLifetime{250};

// The main thread's CPUs stand for the process: a framework may pin the caller to a single one.
cpu_set_t ProcessCpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof cpus, &cpus) != 0) CPU_ZERO(&cpus);
  return cpus;
}

// Asking the system takes a microsecond, which is a twentieth of the shortest threaded call.
const cpu_set_t& RecentProcessCpus() {
  thread_local cpu_set_t cpus;
  thread_local std::chrono::steady_clock::time_point stale_from;
  const auto now = std::chrono::steady_clock::now();
  if (now >= stale_from) {
    cpus = ProcessCpus();
    stale_from = now + kAffinityLifetime;
  }
  return cpus;
}

// Read once, as the library loads. More threads would spend the quota early in each period, and
// then the whole container would stand still.
const int most_by_default = [] {
  const int quota = CpuQuota();
  return quota == 0 ? kMaxDefaultThreads : std::min(quota, kMaxDefaultThreads);
}();

int ThreadLimit(const cpu_set_t& cpus) {
  const int requested = RequestedThreads();
  return requested != 0 ? requested : std::clamp(CPU_COUNT(&cpus), 1, most_by_default);
}

// False if the condition did not come true in time.
template <class Condition>
bool SpinUntil(const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

// Lets threads sleep until a condition on atomic variables holds.
class Signal {
 public:
  template <class Condition>
  void SleepUntil(const Condition& holds) {
    pthread_mutex_lock(&mutex_);
    ++sleepers_;
    while (!holds()) pthread_cond_wait(&changed_, &mutex_);
    --sleepers_;
    pthread_mutex_unlock(&mutex_);
  }

  // Call after making the condition true.
  void Notify() {
    if (sleepers_ == 0) return;
    // A sleeper that saw the condition false holds the mutex until it is really waiting.
    pthread_mutex_lock(&mutex_);
    pthread_mutex_unlock(&mutex_);
    pthread_cond_broadcast(&changed_);
  }

 private:
  std::atomic<int> sleepers_{0};
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
};

struct Job {
  size_t count;
  size_t chunk;
  ChunkFunction function;
  const void* body;
  int threads;
};

// Runs one job at a time. The caller is thread 0 and works too; it never waits for a worker to
// wake, only for chunks already begun.
class Pool {
 public:
  // False, with nothing done, if another caller has the pool.
  bool TryRun(Job job, const cpu_set_t& cpus) {
    if (taken_.exchange(true)) return false;
    job.threads = Staff(job.threads);
    // Linux likes to wake a thread on its waker's CPU, where the two would only take turns.
    cpu_set_t elsewhere = cpus;
    if (CPU_COUNT(&cpus) > 1) CPU_CLR(sched_getcpu(), &elsewhere);
    PlaceWorkers(elsewhere);
    job_ = job;
    const size_t chunks = DivideUp(job.count, job.chunk);
    for (int i = 0; i < job.threads; ++i) {
      shares_[i].next.store(chunks * i / job.threads, std::memory_order_relaxed);
      shares_[i].end = chunks * (i + 1) / job.threads;
    }
    open_job_ = ++jobs_started_;
    job_opened_.Notify();
    Work(0);
    open_job_ = 0;
    const auto finished = [this] { return workers_inside_ == 0; };
    if (!SpinUntil(finished)) {
      PlaceWorkers(cpus);  // One may have lost its CPU in mid-chunk, and this one is about to idle.
      workers_left_.SleepUntil(finished);
    }
    taken_ = false;
    return true;
  }

 private:
  // A thread's own run of chunks, which keeps its reads sequential and its cache warm.
  struct alignas(2 * kCacheLineBytes) Share {
    std::atomic<size_t> next;
    size_t end;
  };

  struct Worker {
    Pool* pool;
    int index;
    pthread_t thread;
  };

  // Starts missing workers, and returns how many threads can be had.
  int Staff(int wanted) {
    for (; threads_ < wanted && StartWorker(threads_); ++threads_) CPU_ZERO(&placement_);
    return std::min(wanted, threads_);
  }

  void PlaceWorkers(const cpu_set_t& cpus) {
    if (CPU_EQUAL(&cpus, &placement_)) return;
    placement_ = cpus;
    for (int i = 1; i < threads_; ++i)
      pthread_setaffinity_np(workers_[i].thread, sizeof cpus, &cpus);
  }

  bool StartWorker(int index) {
    Worker& worker = workers_[index];
    worker.pool = this;
    worker.index = index;
    // Workers inherit this mask, which leaves the application's signals to its own threads.
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const bool started = pthread_create(&worker.thread, nullptr, WorkerMain, &worker) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (started) pthread_setname_np(worker.thread, "ms_cast_v3");
    return started;
  }

  static void* WorkerMain(void* erased) {
    const Worker& worker = *static_cast<Worker*>(erased);
    worker.pool->Serve(worker.index);
  }

  [[noreturn]] void Serve(int index) {
    uint64_t last_job = 0;
    for (bool needed = true;;) {
      uint64_t job = 0;
      const auto opened = [&] { return (job = open_job_) != 0 && job != last_job; };
      if (!(needed && SpinUntil(opened))) job_opened_.SleepUntil(opened);
      last_job = job;
      // Either the caller sees this worker inside, or the worker sees the job closed.
      ++workers_inside_;
      if (open_job_ == job) {
        needed = index < job_.threads;
        if (needed) Work(index);
      }
      if (--workers_inside_ == 0) workers_left_.Notify();
    }
  }

  // Takes its own share, then helps with the others'.
  void Work(int index) {
    const DefaultFloatEnvironment environment;
    for (int i = 0; i < job_.threads; ++i) {
      Share& share = shares_[(index + i) % job_.threads];
      for (size_t chunk;
           (chunk = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
        const size_t begin = chunk * job_.chunk;
        job_.function(job_.body, begin, std::min(begin + job_.chunk, job_.count));
      }
    }
    FinishStreaming();
  }

  std::atomic<bool> taken_{false};
  std::atomic<uint64_t> open_job_{0};  // The running job's number, or 0.
  std::atomic<int> workers_inside_{0};
  Signal job_opened_, workers_left_;

  // Written only by the caller that has the pool, while no job is open.
  Job job_{};
  uint64_t jobs_started_ = 0;
  int threads_ = 1;
  cpu_set_t placement_{};  // Where every worker may run; empty if they differ.
  Worker workers_[kMaxThreads]{};
  Share shares_[kMaxThreads]{};
};

// Never destroyed, so that exit does not wait for workers. A forked child has none of them, and
// maybe a locked mutex: it starts over.
static_assert(std::is_trivially_destructible_v<Pool>);
Pool pool;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool; });

}  // namespace

void RunChunks(size_t count, size_t chunk, size_t useful_threads, ChunkFunction function,
               const void* body) {
  if (useful_threads > 1) {
    const cpu_set_t& cpus = RecentProcessCpus();
    const int threads = static_cast<int>(std::min<size_t>(useful_threads, ThreadLimit(cpus)));
    if (threads > 1 && pool.TryRun({count, chunk, function, body, threads}, cpus)) return;
  }
  const DefaultFloatEnvironment environment;
  if (count != 0) function(body, 0, count);
  FinishStreaming();
}

}  // namespace ms_cast_v3

int ms_cast_v3_threads() { return ms_cast_v3::ThreadLimit(ms_cast_v3::ProcessCpus()); }
