#include <thread>
#include <vector>

#include "kernels/cpu/team.h"

namespace trainmark::cpu::team {
namespace {

thread_local int number = 0;

class Team {
 public:
  explicit Team(int count) : dispatcher_(count) {
    for (int thread = 1; thread < count; ++thread)
      helpers_.emplace_back([this, thread] { dispatcher_.serve(number = thread); });
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    dispatcher_.dismiss();
    for (std::thread& helper : helpers_) helper.join();
  }

  Dispatcher& dispatcher() { return dispatcher_; }

 private:
  Dispatcher dispatcher_;
  std::vector<std::thread> helpers_;
};

/// The last team is never destroyed, since Windows ends a process's threads before its statics.
Team* current = nullptr;

}  // namespace

int start(int count) {
  delete current;
  current = new Team(count);
  return count;
}

void run(ThreadCall call, void* context) { current->dispatcher().run(call, context); }

void hold(const std::function<void()>& work) { work(); }

int own_number() { return number; }

}  // namespace trainmark::cpu::team
