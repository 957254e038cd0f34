#include "benchmarks/worker/protocol.h"

#include <fmt/format.h>

#include <cstdio>
#include <iostream>
#include <stdexcept>

#include "platform/process.h"

namespace trainmark::protocol {
namespace {

std::string receive_line() {
  std::string line;
  if (!std::getline(std::cin, line))
    throw std::runtime_error("this worker's input has ended. Only trainmark can start a worker.");
  return line;
}

}  // namespace

std::string receive_request_line() {
  platform::become_worker();
  return receive_line();
}

// The newline in front ends any line that a library has left unfinished.
void send_line(std::string_view tag, std::string_view json) {
  fmt::print("\n{}{}\n", tag, json);
  std::fflush(stdout);
}

std::string wait_at_barrier() {
  send_line(kBarrierTag, "");
  return receive_line();
}

}  // namespace trainmark::protocol
