#pragma once

// Declares the part of NCCL 2 that trainmark calls, since a CUDA toolkit need not have nccl.h.

#include <array>
#include <cstddef>

struct CUstream_st;
struct ncclComm;

namespace trainmark::gpu::nccl {

/// These are values of ncclResult_t, ncclDataType_t and ncclRedOp_t, which are passed as ints.
inline constexpr int kSuccess = 0, kFloat32 = 7, kSum = 0;

struct UniqueId {
  std::array<unsigned char, 128> bytes;
};

using GetUniqueId = int(UniqueId* id);
using CommInitRank = int(ncclComm** comm, int ranks, UniqueId id, int rank);
using CommDestroy = int(ncclComm* comm);
using GroupStart = int();
using GroupEnd = int();
using AllReduce = int(const void* from, void* to, size_t count, int type, int operation,
                      ncclComm* comm, CUstream_st* stream);
using GetErrorString = const char*(int result);
using GetLastError = const char*(ncclComm* comm);

}  // namespace trainmark::gpu::nccl
