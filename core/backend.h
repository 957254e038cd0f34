#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/control.h"
#include "core/ops/op_rules.h"
#include "core/ranks.h"

namespace trainmark {

/// Every tensor, workspace and kernel state starts at a multiple of this.
inline constexpr size_t kAlignment = 256;

/// Describes a node to a backend. An absent operand has an empty shape.
struct KernelSpec {
  Op op;
  TensorTypes inputs;
  TensorTypes outputs;
  /// Says for each input whether it never changes, so that Kernel::load may prepare it once.
  std::vector<bool> constant;
  /// A view's pitch is the number of elements from one pixel to the next, and any other operand's
  /// is 0. A list may be empty if all its pitches are 0.
  std::vector<int64_t> input_pitches, output_pitches;
  /// This many of the step's nodes have this op and these shapes, and share the cost of tuning.
  int copies = 1;

  /// These two return false for an absent operand, and for an extended slot that the node lacks.
  bool has_input(size_t slot) const { return slot < inputs.size() && inputs[slot].present(); }
  bool has_output(size_t slot) const { return slot < outputs.size() && outputs[slot].present(); }

  int64_t input_pitch(size_t slot) const { return input_pitches.empty() ? 0 : input_pitches[slot]; }
  int64_t output_pitch(size_t slot) const {
    return output_pitches.empty() ? 0 : output_pitches[slot];
  }
};

/// Holds a node's device addresses, which are the same in every step. An absent operand is null.
struct Arguments {
  std::vector<void*> inputs;
  std::vector<void*> outputs;
  void* workspace = nullptr;
  void* state = nullptr;
  /// All kernels share this memory. It is at least as large as this kernel asked for.
  std::span<std::byte> thread_memory;

  template <class T = float>
  const T* in(size_t slot) const {
    return static_cast<const T*>(inputs[slot]);
  }
  /// Returns an input that the op changes in place.
  template <class T = float>
  T* updated(size_t slot) const {
    return static_cast<T*>(inputs[slot]);
  }
  template <class T = float>
  T* out(size_t slot) const {
    return static_cast<T*>(outputs[slot]);
  }
};

/// Does one node's work. Every choice of algorithm has been made by the time it exists.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// Returns what a profile shows, such as "winograd 4x4" or a vendor library's name for its
  /// choice.
  virtual std::string implementation() const = 0;
  /// Returns the size of its scratch memory, which other kernels overwrite between runs.
  virtual size_t workspace_bytes() const { return 0; }
  /// Returns the size of a second workspace, which a CPU's threads divide among themselves. That
  /// memory never moves and never holds a tensor.
  virtual size_t thread_memory_bytes() const { return 0; }
  /// Returns the size of the memory that it keeps to itself, for what `load` prepares.
  virtual size_t state_bytes() const { return 0; }
  /// This is called once before the first run, when the constant inputs hold their values. It may
  /// write to the state and the workspace, and to nothing else.
  virtual void load(const Arguments& /*arguments*/) {}
  /// It never allocates, tunes or waits, and it may return before the work is done.
  virtual void run(const Arguments& arguments) = 0;
};

struct Launch {
  Kernel* kernel = nullptr;
  Arguments arguments;
};

/// Describes a copy between memory from allocate_host and the device.
struct Transfer {
  void* host = nullptr;
  void* device = nullptr;
  size_t bytes = 0;
};

/// Lists the work of one whole step, in order.
struct Schedule {
  std::vector<Transfer> uploads;
  std::vector<Launch> launches;
  std::vector<Transfer> downloads;
};

/// A step is a schedule that a backend has made ready to repeat.
class Step {
 public:
  virtual ~Step() = default;
  /// Returns when the device has finished and the downloads are in host memory.
  virtual void run() = 0;
};

/// Declares the forms of graph that a backend takes. The passes make no others, and
/// require_supported refuses a node that needs a capability which is not declared.
struct Capabilities {
  /// ConvDataGrad takes on an activation's derivative, and ConvFilterGrad the bias gradient.
  bool fuse_into_conv_gradients = false;
  /// If this is not 0, the nodes that work on weights alone stand together, and an Adam node takes
  /// at least this many bytes of weights. Otherwise each tensor has its own Adam node, which runs
  /// as soon as the gradient is known.
  size_t adam_bucket_bytes = 0;
  /// Kernels read and write host memory, so a schedule has no transfers.
  bool shares_host_memory = false;
  /// Kernels take the forms that ops.h calls extended, which spare launches and memory traffic.
  bool extended_fusion = false;
  /// The operands that views.h lists may be a band of a wider tensor's channels.
  bool strided_views = false;
  /// Nodes run side by side, unless one writes memory that the other touches.
  bool concurrent_nodes = false;
  /// Products and attention take their operands in this type. If it is a half type, steps are built
  /// in mixed precision.
  DataType operand_type = DataType::kFloat32;
  /// Those ops write that type too, and the others that core/ops/op_precision.cpp lists take it
  /// wherever they take an activation or its gradient.
  bool half_activations = false;
};

/// A backend was asked for a node that it cannot run. The message names the op and the reason.
class UnsupportedNode : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// Throws UnsupportedNode if an operand has a DataType that the op's kernels do not handle, or if
/// the node's form needs a capability that is not among `capabilities`. Every Backend::prepare
/// calls this first, since a kernel would otherwise ignore what it does not know.
void require_supported(const KernelSpec& spec, const Capabilities& capabilities);

/// A buffer frees its memory when its last copy goes.
using Buffer = std::shared_ptr<std::byte>;

/// Its message says what was needed and what was free.
class OutOfMemory : public std::runtime_error {
 public:
  OutOfMemory(size_t needed_bytes, size_t free_bytes);
};

/// A backend drives one device. It must outlive its kernels, buffers and steps.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual Capabilities capabilities() const = 0;
  /// Says how much memory a graph's tensors leave for workspaces, before its nodes are prepared.
  virtual void expect_spare_bytes(size_t /*bytes*/) {}
  /// Lets the backend run AllReduce. Every rank calls this, and `ranks` must outlive the backend.
  virtual void join(Ranks& /*ranks*/) { throw UnsupportedNode("this backend has no all-reduce"); }
  /// Picks the algorithm. It may tune, on memory of its own. Throws UnsupportedNode.
  virtual std::unique_ptr<Kernel> prepare(const KernelSpec& spec) = 0;

  virtual size_t free_bytes() = 0;
  /// Returns device memory, aligned to kAlignment. Throws OutOfMemory.
  virtual Buffer allocate(size_t bytes) = 0;
  /// Returns host memory for transfers, aligned to kAlignment. Throws OutOfMemory.
  virtual Buffer allocate_host(size_t bytes) = 0;
  /// These two take any host memory, come after all earlier work, and return when done.
  virtual void upload(void* device, const void* host, size_t bytes) = 0;
  virtual void download(void* host, const void* device, size_t bytes) = 0;
  virtual void synchronize() = 0;

  /// Makes the schedule ready to repeat. It runs nothing, so the weights stay as they are. The
  /// schedule must outlive the step. After `join`, every rank must record the same all-reduces.
  virtual std::unique_ptr<Step> record(const Schedule& schedule) = 0;

  /// Returns null if the backend has no device of its own to time. The control takes memory that is
  /// free, so make it after the program.
  virtual std::unique_ptr<Control> make_control() { return nullptr; }
};

}  // namespace trainmark
