#include "benchmarks/ranks/world.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <set>
#include <utility>

#include "platform/environment.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

// Time is counted in beats, so a job that is suspended as a whole raises no alarm.
constexpr std::chrono::duration<double> kBeat{0.25};
// Thousands of ranks can take minutes to find each other.
constexpr double kMostStartSeconds = 300;

// It is never destroyed, since a rank may end while its watcher runs.
World* the_world = nullptr;

[[noreturn]] void give_up(const std::string& reason, int exit_code) {
  fmt::print(stderr, "error: {}\n", reason);
  std::_Exit(exit_code);
}

}  // namespace

World* World::join(double patience_seconds) {
  const std::optional<int> launched = launched_processes();
  if (!launched) return nullptr;
  // Workers are forked after MPI has started, at which libfabric on AWS would otherwise abort.
  if (!platform::environment_variable("FI_EFA_FORK_SAFE"))
    platform::set_environment_variable("FI_EFA_FORK_SAFE", "1");
  the_world = new World(open_mpi_library(), patience_seconds);
  the_world->start();
  if (*launched > 0 && *launched != the_world->size()) {
    throw UsageError(fmt::format(
        "{} processes were started, but {} sees {}, so it does not go with the launcher. Set {} to "
        "the launcher's own library, or give srun --mpi=pmix or --mpi=pmi2.",
        *launched, the_world->mpi_->path(), the_world->size(), kMpiVariable));
  }
  return the_world;
}

void World::leave(int exit_code) {
  if (the_world != nullptr) the_world->end(exit_code);
}

World::World(std::unique_ptr<Mpi> mpi, double patience_seconds)
    : mpi_(std::move(mpi)), patience_seconds_(patience_seconds) {}

void World::start() {
  watcher_ = std::thread(&World::keep_watch, this);
  broken_ = true;
  mpi_->init();
  broken_ = false;
  rank_ = mpi_->rank();
  size_ = mpi_->size();
  silent_seconds_.resize(size_);
  enter(Stage::kRunning);
}

void World::end(int exit_code) {
  std::fflush(nullptr);
  exit_code_ = exit_code;
  enter(Stage::kEnding);
  if (broken_ || (rank_ != kLeader && farewells_ == 0)) abort(std::max(exit_code, 1));
  for (const int peer : peers()) post(peer, std::string(kFarewell));
  while (!sends_.empty() || farewells_ < peers().size()) {
    make_progress();
    std::this_thread::yield();
  }
  mpi_->finalize();
  enter(Stage::kEnded);
  watcher_.join();
}

void World::abort(int exit_code) {
  // A launcher drops the output that it has not yet passed on.
  std::this_thread::sleep_for(2 * kBeat);
  mpi_->abort(exit_code);
  std::_Exit(exit_code);  // MPICH's call can return.
}

void World::enter(Stage stage) {
  const std::scoped_lock lock(mutex_);
  stage_ = stage;
  stage_seconds_ = 0;
  stage_changed_.notify_one();
}

std::vector<int> World::peers() const {
  if (rank_ != kLeader) return {kLeader};
  std::vector<int> followers(size_ - 1);
  std::iota(followers.begin(), followers.end(), 1);
  return followers;
}

void World::keep_watch() {
  std::unique_lock lock(mutex_);
  while (!stage_changed_.wait_for(lock, kBeat, [&] { return stage_ == Stage::kEnded; })) {
    stage_seconds_ += kBeat.count();
    if (stage_ == Stage::kRunning) {
      beat();
    } else if (stage_ == Stage::kStarting && stage_seconds_ > kMostStartSeconds) {
      give_up("MPI did not start, so some rank has not. Give every rank --together.", 1);
    } else if (stage_ == Stage::kEnding && stage_seconds_ > patience_seconds_) {
      give_up("MPI did not end, so some rank has hung.", exit_code_);
    }
  }
}

// A heartbeat is an empty message.
void World::beat() {
  for (const int peer : peers()) {
    post(peer, "");
    silent_seconds_[peer] += kBeat.count();
  }
  make_progress();
  // The first follower speaks for all, unless it is lost too.
  if (silent_seconds_[kLeader] > patience_seconds_ * (rank_ == 1 ? 1 : 1.25)) {
    fmt::print(stderr, "error: rank {}: {}. The tests that it had finished are stored.\n", kLeader,
               silence_in_words());
    abort(1);
  }
}

void World::post(int destination, std::string text) {
  Transfer& transfer = sends_.emplace_back(Transfer{.message = {rank_, std::move(text)}});
  transfer.request = mpi_->send(destination, transfer.message.text);
}

void World::make_progress() {
  for (auto send = sends_.begin(); send != sends_.end();)
    send = mpi_->test(send->request) ? sends_.erase(send) : std::next(send);
  while (const std::optional<Mpi::Envelope> envelope = mpi_->probe()) {
    Transfer& transfer = receives_.emplace_back(
        Transfer{.message = {envelope->source, std::string(envelope->bytes, '\0')}});
    transfer.request = mpi_->receive(envelope->source, transfer.message.text);
    silent_seconds_[envelope->source] = 0;
  }
  std::set<int> held_up;
  for (auto next = receives_.begin(); next != receives_.end();) {
    if (held_up.contains(next->message.source) || !mpi_->test(next->request)) {
      held_up.insert(next++->message.source);
      continue;
    }
    if (next->message.text == kFarewell) ++farewells_;
    if (!next->message.text.empty()) inbox_.push_back(std::move(next->message));
    next = receives_.erase(next);
  }
}

void World::send(int destination, std::string text) {
  const std::scoped_lock lock(mutex_);
  post(destination, std::move(text));
}

std::optional<World::Message> World::receive() {
  const std::scoped_lock lock(mutex_);
  make_progress();
  if (inbox_.empty()) return std::nullopt;
  Message message = std::move(inbox_.front());
  inbox_.pop_front();
  return message;
}

void World::start_all_reduce(const platform::SharedMemory& bucket) {
  const std::scoped_lock lock(mutex_);
  const std::span numbers(reinterpret_cast<float*>(bucket.data.get()),
                          bucket.bytes / sizeof(float));
  all_reduces_.emplace_back(mpi_->all_reduce(numbers), bucket);
}

bool World::all_reduces_done() {
  const std::scoped_lock lock(mutex_);
  while (!all_reduces_.empty() && mpi_->test(all_reduces_.front().first)) all_reduces_.pop_front();
  return all_reduces_.empty();
}

std::vector<int> World::silent_ranks() {
  const std::scoped_lock lock(mutex_);
  std::vector<int> ranks;
  for (int other = 0; other < size_; ++other) {
    if (silent_seconds_[other] > patience_seconds_) ranks.push_back(other);
  }
  return ranks;
}

std::string World::silence_in_words() const {
  return fmt::format("its process has not answered for {:.0f} s, so it has hung or died",
                     patience_seconds_);
}

}  // namespace trainmark
