// Implements the NCCL calls that trainmark makes, for ranks that are processes on one machine. What
// would hang the real library or corrupt its sums is refused. The signatures are written out here,
// apart from trainmark's own, and are held to nccl.h wherever the toolkit has that header.

#include <cuda.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/standins/common/conditions.h"
#include "tests/standins/common/entry.h"
#include "tests/standins/driver/device.h"
#include "tests/standins/nccl/exchange.h"

#if __has_include(<nccl.h>)
#include <nccl.h>
#else
// NOLINTBEGIN(performance-enum-size): the ABI passes these as ints.
enum ncclResult_t : unsigned {
  ncclSuccess = 0,
  ncclUnhandledCudaError = 1,
  ncclSystemError = 2,
  ncclInvalidArgument = 4,
  ncclInvalidUsage = 5
};
enum ncclDataType_t : unsigned { ncclFloat32 = 7 };
enum ncclRedOp_t : unsigned { ncclSum = 0 };
// NOLINTEND(performance-enum-size)
struct ncclUniqueId {
  char internal[128];
};
#endif

using namespace standin;

struct ncclComm {
  Card card;
  int rank = 0;
  /// An all-reduce takes this long for each byte, by the virtual clock.
  double seconds_per_byte = 0;
  std::shared_ptr<Exchange> exchange;
  /// Counts the groups that were issued. Every rank must issue the same ones in the same order.
  int64_t issued = 0;
  /// Each queued or captured group holds a copy.
  std::shared_ptr<int> groups_run = std::make_shared<int>();
};

namespace {

struct Sum {
  Range from, to;
};

/// Holds the calls since this thread's outermost ncclGroupStart.
struct Group {
  int depth = 0;
  ncclComm* comm = nullptr;
  CUstream stream = nullptr;
  std::vector<Sum> sums;
  /// After one call has failed, the whole group is dropped.
  bool failed = false;
};
thread_local Group group;

std::string& last_error() {
  static auto* const lasting = new std::string;
  return *lasting;
}

std::set<ncclComm*>& live() {
  static auto* const lasting = new std::set<ncclComm*>;
  return *lasting;
}

template <class Body>
ncclResult_t nccl_call(std::string_view function, Body body) {
  return enter<ncclResult_t>(function, [&] {
    try {
      body();
    } catch (const Refusal& refusal) {
      last_error() = refusal.what();
      group.failed = group.depth > 0;
      throw;
    }
  });
}

void require_live(ncclComm* comm) {
  require(live().contains(comm), ncclInvalidArgument, "there is no such communicator");
  require(refusing_with(ncclUnhandledCudaError, current_card).index == comm->card.index,
          ncclInvalidUsage, "the communicator belongs to another card");
}

/// `plan` describes the group, and must be the same on every rank.
void run_sums(Exchange& exchange, const std::string& plan, const std::vector<Sum>& sums) {
  std::string own = plan;
  for (const Sum& sum : sums) own.append(reinterpret_cast<char*>(sum.from.data()), sum.from.bytes);
  const std::vector<std::string> all = exchange.all_gather(own);
  for (const std::string& theirs : all) {
    require(theirs.starts_with(plan), CUDA_ERROR_LAUNCH_TIMEOUT,
            "the ranks' all-reduces differ in order, size or capture, so NCCL would hang or mix "
            "them up");
  }
  size_t offset = plan.size();
  for (const Sum& sum : sums) {
    auto* to = reinterpret_cast<float*>(sum.to.data());
    std::vector<float> terms(sum.to.bytes / sizeof(float));
    std::fill_n(to, terms.size(), 0);
    for (const std::string& theirs : all) {
      std::memcpy(terms.data(), theirs.data() + offset, sum.to.bytes);
      std::transform(terms.begin(), terms.end(), to, to, std::plus<>());
    }
    offset += sum.to.bytes;
  }
}

void launch(const Group& whole) {
  require(!whole.failed, ncclInvalidUsage, "a call in the group has failed");
  if (whole.sums.empty()) return;
  ncclComm& comm = *whole.comm;
  std::string plan =
      std::to_string(comm.issued++) + (is_capturing(whole.stream) ? " captured" : "");
  Work work{.effects = Work::Effects::kHost, .unit = Work::Unit::kSeconds};
  for (const Sum& sum : whole.sums) {
    plan += " " + std::to_string(sum.to.bytes);
    work.amount += static_cast<double>(sum.to.bytes) * comm.seconds_per_byte;
    work.reads.push_back(sum.from);
    work.writes.push_back(sum.to);
  }
  // The staged fault begins after the check, and so shows only in the weights.
  constexpr int kSoundGroups = 5;
  const bool drifts = has_fault("all_reduce_drifts") && comm.rank == 1;
  work.run = [exchange = comm.exchange, runs = comm.groups_run, plan = plan + ";",
              sums = whole.sums, drifts, errs = has_fault("all_reduce_errs") && comm.rank == 1] {
    run_sums(*exchange, plan, sums);
    if (errs || (++*runs > kSoundGroups && drifts)) {
      float& first = *reinterpret_cast<float*>(sums[0].to.data());
      first = errs ? first + 1 : -first;
    }
  };
  refusing_with(ncclUnhandledCudaError, [&] { submit(whole.stream, std::move(work)); });
}

/// Returns the rate of a ring, which is that of its slowest card.
double ring_bytes_per_second(Exchange& exchange, const Card& card) {
  const Switches switches(card);
  const double nvlinks = switches.value_or("nvlinks", 0);
  const double own =
      switches.value_or("peer_speed", 1) *
      (nvlinks > 0 ? 0.8 * nvlinks * kNvlinkBytesPerSecond : rates_of(card, switches).link);
  double slowest = own;
  for (const std::string& rate : exchange.all_gather(std::to_string(own)))
    slowest = std::min(slowest, std::stod(rate));
  return slowest;
}

}  // namespace

extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  return nccl_call(__func__, [&] {
    const auto [major, minor, patch] =
        version_setting("NCCL", {.major = 2, .minor = 28, .patch = 9});
    *version = major * (minor <= 8 ? 1000 : 10000) + minor * 100 + patch;
  });
}

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclSuccess) return "no error";
  return result == ncclInvalidUsage ? "invalid usage" : "unhandled error";
}

const char* ncclGetLastError(ncclComm* /*comm*/) { return last_error().c_str(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  return nccl_call(__func__, [&] {
    // A real id is binary, so this one starts with bytes that no text would carry.
    const std::string id = std::string("\0\xff\n", 3) +
                           (std::filesystem::temp_directory_path() / "nccl-XXXXXX").string();
    *uniqueId = {};
    id.copy(uniqueId->internal, sizeof uniqueId->internal - 1);
    require(mkdtemp(uniqueId->internal + 3) != nullptr, ncclSystemError, "cannot make a folder");
  });
}

ncclResult_t ncclCommInitRank(ncclComm** comm, int nranks, ncclUniqueId commId, int rank) {
  return nccl_call(__func__, [&] {
    require(rank >= 0 && rank < nranks, ncclInvalidArgument, "the rank is out of range");
    require(commId.internal[1] == '\xff' && std::filesystem::exists(commId.internal + 3),
            ncclSystemError, "the id is not from ncclGetUniqueId");
    refusing_with(ncclUnhandledCudaError, require_no_capture);
    const Card card = refusing_with(ncclUnhandledCudaError, current_card);
    auto exchange = std::make_shared<Exchange>(commId.internal + 3, rank, nranks);
    // NCCL tells cards apart by their place on the bus, which MIG instances share.
    const std::string bus = std::to_string(card.pci_bus());
    require(std::ranges::count(exchange->all_gather(bus), bus) == 1, ncclInvalidUsage,
            "Duplicate GPU detected");
    const std::string job = std::to_string(nranks) + " " + setting("NCCL");
    require(std::ranges::count(exchange->all_gather(job), job) == nranks, ncclInvalidUsage,
            "the ranks disagree on their number or on NCCL's version");
    const double per_byte = 2.0 * (nranks - 1) / nranks / ring_bytes_per_second(*exchange, card);
    *comm =
        *live()
             .insert(new ncclComm{
                 .card = card, .rank = rank, .seconds_per_byte = per_byte, .exchange = exchange})
             .first;
  });
}

ncclResult_t ncclCommDestroy(ncclComm* comm) {
  return nccl_call(__func__, [&] {
    require_live(comm);
    require(comm->groups_run.use_count() == 1, ncclInvalidUsage,
            "a graph or a stream still holds its work, so NCCL would wait for ever");
    comm->exchange->close();
    live().erase(comm);
    delete comm;
  });
}

ncclResult_t ncclGroupStart() {
  return nccl_call(__func__, [] { ++group.depth; });
}

ncclResult_t ncclGroupEnd() {
  return nccl_call(__func__, [] {
    require(group.depth > 0, ncclInvalidUsage, "no group was started");
    if (--group.depth == 0) launch(std::exchange(group, {}));
  });
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm* comm,
                           CUstream stream) {
  return nccl_call(__func__, [&] {
    require_live(comm);
    require(datatype == ncclFloat32 && op == ncclSum, ncclInvalidArgument,
            "the stand-in only sums floats");
    const Sum sum{Range::at(sendbuff, count * sizeof(float)),
                  Range::at(recvbuff, count * sizeof(float))};
    refusing_with(ncclInvalidArgument, [&] {
      require_device_range("the send buffer", sum.from);
      require_device_range("the receive buffer", sum.to);
    });
    require(sendbuff == recvbuff || !sum.from.overlaps(sum.to), ncclInvalidArgument,
            "the buffers overlap, but are not the same");
    for (const Sum& other : group.sums) {
      require(!sum.to.overlaps(other.to) && !sum.to.overlaps(other.from) &&
                  !sum.from.overlaps(other.to),
              ncclInvalidUsage, "the calls of a group run at once, so they must not share memory");
    }
    require(group.sums.empty() || (group.comm == comm && group.stream == stream), ncclInvalidUsage,
            "the stand-in takes one communicator and one stream in a group");
    group.comm = comm;
    group.stream = stream;
    group.sums.push_back(sum);
    if (group.depth == 0) launch(std::exchange(group, {}));
  });
}

}  // extern "C"
