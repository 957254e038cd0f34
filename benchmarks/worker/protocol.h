#pragma once

// This is the one protocol between trainmark and the child processes that do its risky work, where
// a library may abort or hang. Every message is one line, and Codec encodes its JSON.
//
//   parent to child   JSON                       is the request, and comes first.
//   child to parent   @trainmark progress JSON   may come any number of times.
//   child to parent   @trainmark barrier         says that the child waits for the parent.
//   parent to child   a line, usually empty      releases it.
//   child to parent   @trainmark outcome JSON    comes last.
//
// A child's libraries may print too, so the parent takes any other line as plain output.
// This header is the child's end. The parent's end is WorkerProcess.

#include <string>
#include <string_view>

#include "text/codec.h"

namespace trainmark::protocol {

inline constexpr std::string_view kProgressTag = "@trainmark progress ";
inline constexpr std::string_view kBarrierTag = "@trainmark barrier";
inline constexpr std::string_view kOutcomeTag = "@trainmark outcome ";

/// Makes this process a worker, as platform::become_worker describes, and reads the first line.
std::string receive_request_line();
void send_line(std::string_view tag, std::string_view json);

/// A child calls this first, before it starts any thread.
template <class Request>
Request receive_request() {
  return Codec<Request>::decode(receive_request_line());
}

/// Each progress message also tells the parent's watchdog that the child is alive.
template <class Progress>
void send_progress(const Progress& progress) {
  send_line(kProgressTag, Codec<Progress>::encode(progress));
}

template <class Outcome>
void send_outcome(const Outcome& outcome) {
  send_line(kOutcomeTag, Codec<Outcome>::encode(outcome));
}

/// Blocks until the parent releases this child, so that several can start a phase together, and
/// returns the parent's line. Throws std::runtime_error if the parent has gone.
std::string wait_at_barrier();

}  // namespace trainmark::protocol
