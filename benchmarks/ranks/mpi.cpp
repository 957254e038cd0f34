#include "benchmarks/ranks/mpi.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

#include "platform/dynamic_library.h"
#include "platform/environment.h"
#include "platform/utf8.h"
#include "text/usage_error.h"
#include "text/whole_number.h"

namespace trainmark {
namespace {

namespace fs = std::filesystem;
using platform::DynamicLibrary;
using platform::environment_variable;

/// Holds what mpi.h defines in one of the two ABIs.
template <class Handle>
struct Abi {
  Handle world, float_type, byte_type, sum;
  std::intptr_t in_place;
  int any_source;
  /// MPI_SOURCE is this int of an MPI_Status.
  size_t source_field;
};

/// MPICH shares its ABI with Intel MPI, MVAPICH and Cray's MPI.
constexpr Abi<int> kMpichAbi{.world = 0x44000000,
                             .float_type = 0x4c00040a,
                             .byte_type = 0x4c00010d,
                             .sum = 0x58000003,
                             .in_place = -1,
                             .any_source = -2,
                             .source_field = 2};

/// Open MPI's handles are the addresses of the library's own variables.
Abi<void*> open_mpi_abi(const DynamicLibrary& library) {
  return {.world = library.function<void*>("ompi_mpi_comm_world"),
          .float_type = library.function<void*>("ompi_mpi_float"),
          .byte_type = library.function<void*>("ompi_mpi_byte"),
          .sum = library.function<void*>("ompi_mpi_op_sum"),
          .in_place = 1,
          .any_source = -1,
          .source_field = 0};
}

template <class Handle>
class LoadedMpi final : public Mpi {
 public:
  LoadedMpi(const DynamicLibrary& library, const Abi<Handle>& abi) : library_(library), abi_(abi) {}

  std::string version() const override {
    constexpr size_t kLongestVersion = 8192;
    std::string text(kLongestVersion, '\0');
    int length = 0;
    call("MPI_Get_library_version", text.data(), &length);
    std::istringstream words(text.substr(0, text.find_first_of(std::string_view(",\n\0", 3))));
    text.clear();
    for (std::string word; words >> word;) {
      if (word != "Version:") text += (text.empty() ? "" : " ") + word;
    }
    return text;
  }
  std::string path() const override { return platform::to_utf8(library_.path()); }

  void init() override {
    constexpr int kThreadSerialized = 2;
    int provided = 0;
    call<int*, char***>("MPI_Init_thread", nullptr, nullptr, kThreadSerialized, &provided);
    if (provided < kThreadSerialized)
      throw UsageError(fmt::format("{} was built without threads. {}.", path(), kHowToGetMpi));
  }
  void finalize() override { call("MPI_Finalize"); }
  void abort(int exit_code) override { call("MPI_Abort", abi_.world, exit_code); }
  int rank() const override { return ask("MPI_Comm_rank"); }
  int size() const override { return ask("MPI_Comm_size"); }

  std::optional<Envelope> probe() override {
    int arrived = 0;
    Status status{};
    call("MPI_Iprobe", abi_.any_source, kTag, abi_.world, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    Envelope envelope{.source = status.fields.at(abi_.source_field)};
    call("MPI_Get_count", &status, abi_.byte_type, &envelope.bytes);
    return envelope;
  }

  Request send(int destination, std::span<const char> bytes) override {
    return start("MPI_Isend", bytes.data(), count_of(bytes), abi_.byte_type, destination, kTag);
  }
  Request receive(int source, std::span<char> bytes) override {
    return start("MPI_Irecv", bytes.data(), count_of(bytes), abi_.byte_type, source, kTag);
  }
  Request all_reduce(std::span<float> numbers) override {
    return start("MPI_Iallreduce", std::bit_cast<void*>(abi_.in_place), numbers.data(),
                 count_of(numbers), abi_.float_type, abi_.sum);
  }

  bool test(Request& request) override {
    int done = 0;
    Status status{};
    call("MPI_Test", &request, &done, &status);
    return done != 0;
  }

 private:
  static constexpr int kTag = 0;
  /// This has room for an MPI_Status of either ABI.
  struct alignas(8) Status {
    std::array<int, 8> fields;
  };

  static int count_of(const auto& span) { return static_cast<int>(span.size()); }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    void*& function = functions_[name];
    if (function == nullptr) function = library_.function<void*>(name);
    reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }
  int ask(const char* name) const {
    int answer = 0;
    call(name, abi_.world, &answer);
    return answer;
  }
  template <class... Arguments>
  Request start(const char* name, Arguments... arguments) const {
    static_assert(sizeof(Handle) <= sizeof(Request));
    Request request = 0;
    call(name, arguments..., abi_.world, &request);
    return request;
  }

  DynamicLibrary library_;
  Abi<Handle> abi_;
  mutable std::map<std::string_view, void*> functions_;
};

/// Returns the folder of libraries that belongs to the mpirun on PATH, or an empty path.
fs::path launchers_library_folder() {
  std::istringstream folders(environment_variable("PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code unreadable;
    if (fs::exists(platform::to_path(folder) / "mpirun", unreadable))
      return (platform::to_path(folder) / "../lib").lexically_normal();
  }
  return {};
}

std::vector<fs::path> candidate_files() {
  if (const std::string file = environment_variable(kMpiVariable).value_or(""); !file.empty())
    return {platform::to_path(file)};
  // PMI_SIZE comes from MPICH's launcher or srun --mpi=pmi2, which Open MPI has dropped since 5.
  std::vector<const char*> names{"libmpi.so.40", "libmpi.so.12", "libmpich.so.12"};
  if (environment_variable("OMPI_COMM_WORLD_SIZE")) {
    names.resize(1);
  } else if (environment_variable("PMI_SIZE")) {
    std::ranges::rotate(names, names.begin() + 1);
  }
  std::vector<fs::path> files;
  for (const fs::path& folder : {launchers_library_folder(), fs::path()}) {
    for (const char* name : names) {
      std::error_code unreadable;
      if (folder.empty() || fs::exists(folder / name, unreadable)) files.push_back(folder / name);
    }
  }
  return files;
}

}  // namespace

std::optional<int> launched_processes() {
  const auto number = [](const char* name) {
    return whole_number(environment_variable(name).value_or(""), 1);
  };
  if (const std::optional<int> size = number("OMPI_COMM_WORLD_SIZE")) return size;
  const std::optional<int> tasks = number("SLURM_STEP_NUM_TASKS");
  const std::optional<int> size = number("PMI_SIZE") ? number("PMI_SIZE") : tasks;
  // One task of srun's, such as a shell, is no MPI job, and takes all the cards that it has.
  if (tasks == 1 && size == 1) return std::nullopt;
  if (size) return size;
  if (environment_variable("PMIX_RANK")) return 0;
  return std::nullopt;
}

std::unique_ptr<Mpi> open_mpi_library() {
  std::string why;
  for (const fs::path& file : candidate_files()) {
    try {
      const DynamicLibrary library(file);
      library.function<void*>("MPI_Iallreduce");
      if (library.find("ompi_mpi_comm_world") == nullptr)
        return std::make_unique<LoadedMpi<int>>(library, kMpichAbi);
      return std::make_unique<LoadedMpi<void*>>(library, open_mpi_abi(library));
    } catch (const platform::LibraryError& error) {
      if (why.empty()) why = error.what();
    }
  }
  throw UsageError(fmt::format("MPI cannot be loaded ({}). {}, or set {} to its library's file.",
                               why, kHowToGetMpi, kMpiVariable));
}

}  // namespace trainmark
