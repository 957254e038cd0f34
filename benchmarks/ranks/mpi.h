#pragma once

// MPI is opened by name at run time, so trainmark starts without it. Open MPI and MPICH have the
// same calls but other handles and constants, and this interface hides which one it is.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace trainmark {

/// This variable names the library's file, where the search would find none or the wrong one.
inline constexpr const char* kMpiVariable = "TRAINMARK_MPI";
inline constexpr const char* kHowToGetMpi =
    "Install Open MPI or MPICH, as by `apt install openmpi-bin` or `conda install openmpi`";

/// All calls are on MPI_COMM_WORLD, from one thread at a time. An error in one ends the job.
class Mpi {
 public:
  /// Holds an MPI_Request.
  using Request = std::intptr_t;
  struct Envelope {
    int source = 0, bytes = 0;
  };

  virtual ~Mpi() = default;
  /// These two work before `init`. The version is text such as "Open MPI v5.0.8".
  virtual std::string version() const = 0;
  virtual std::string path() const = 0;

  virtual void init() = 0;
  virtual void finalize() = 0;
  virtual void abort(int exit_code) = 0;
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Returns the envelope of a message that has arrived, if there is one.
  virtual std::optional<Envelope> probe() = 0;
  /// These three return at once, and the memory must last until `test` has returned true.
  virtual Request send(int destination, std::span<const char> bytes) = 0;
  virtual Request receive(int source, std::span<char> bytes) = 0;
  virtual Request all_reduce(std::span<float> numbers) = 0;
  virtual bool test(Request& request) = 0;
};

/// Returns how many processes mpirun or srun has started, or nothing if neither started this one.
/// It is 0 if the launcher does not tell.
std::optional<int> launched_processes();

/// Opens the library that goes with this process's launcher, or with the mpirun on PATH. Throws
/// UsageError if there is none.
std::unique_ptr<Mpi> open_mpi_library();

}  // namespace trainmark
