#pragma once

// A process may start MPI only once, and each test has a fresh worker. So MPI stays in the process
// that the launcher started, which supervises its rank's workers and does their all-reduces in
// memory that it shares with them. Rank 0 is the leader: it runs the command, and the others follow
// its orders. No call here waits for another rank, so one that hangs can be named.

#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "benchmarks/ranks/mpi.h"
#include "platform/memory.h"

namespace trainmark {

inline constexpr int kLeader = 0;

/// Connects the processes of one MPI job.
class World {
 public:
  struct Message {
    int source = 0;
    std::string text;
  };

  /// Starts MPI, or returns null if no launcher started this process. A rank counts as hung after
  /// `patience_seconds` without a heartbeat. Throws UsageError.
  static World* join(double patience_seconds);
  /// Ends MPI if it was started. Call it last, once all is printed and stored. If the job is broken
  /// it ends every rank, and this process with that exit code.
  static void leave(int exit_code);

  int rank() const { return rank_; }
  int size() const { return size_; }
  std::string library_version() const { return mpi_->version(); }

  /// The text must not be empty.
  void send(int destination, std::string text);
  /// Returns the next message that has arrived. Those of one rank keep their order.
  std::optional<Message> receive();
  /// This is the last message in each direction. The leader sends it first.
  static constexpr std::string_view kFarewell = "farewell";

  /// Starts to sum the floats in that memory over all ranks.
  void start_all_reduce(const platform::SharedMemory& bucket);
  /// Moves the all-reduces on, and returns whether all have ended.
  bool all_reduces_done();

  /// Returns the followers whose heartbeats have stopped, and says for how long in words.
  std::vector<int> silent_ranks();
  std::string silence_in_words() const;
  /// Says that some rank is lost, or that an all-reduce may never end.
  void mark_broken() { broken_ = true; }

 private:
  enum class Stage : uint8_t { kStarting, kRunning, kEnding, kEnded };
  struct Transfer {
    Message message;
    Mpi::Request request = 0;
  };

  World(std::unique_ptr<Mpi> mpi, double patience_seconds);
  void start();
  void end(int exit_code);
  [[noreturn]] void abort(int exit_code);
  void enter(Stage stage);
  /// Returns the ranks that this one talks to: all the followers, or the leader.
  std::vector<int> peers() const;
  /// Runs on a thread of its own, so that a rank is heard whatever its main thread waits for.
  void keep_watch();
  /// These three need the lock while the stage is kRunning.
  void beat();
  void post(int destination, std::string text);
  void make_progress();

  std::unique_ptr<Mpi> mpi_;
  double patience_seconds_;
  int rank_ = 0, size_ = 1, exit_code_ = 1;
  bool broken_ = false;

  std::mutex mutex_;
  std::condition_variable stage_changed_;
  Stage stage_ = Stage::kStarting;
  double stage_seconds_ = 0;
  size_t farewells_ = 0;
  std::vector<double> silent_seconds_;
  std::list<Transfer> sends_, receives_;
  std::deque<Message> inbox_;
  std::deque<std::pair<Mpi::Request, platform::SharedMemory>> all_reduces_;
  std::thread watcher_;
};

}  // namespace trainmark
