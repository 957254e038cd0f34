#include "cpu_backend/onednn.h"

#include <fmt/format.h>

#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <utility>

#include "cpu_backend/cpu_backend.h"

namespace trainmark::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::memory::data_type type_of(DataType type) {
  return type == DataType::kBfloat16 ? dnnl::memory::data_type::bf16 : kFloat;
}

/// Describes a geometry in oneDNN's terms.
struct Problem {
  Desc x, y, filter, any_filter, bias;
  Dims strides, dilations, before, after;
  dnnl::primitive_attr attributes;

  /// Holds the types of x, y and the filter, or of their gradients.
  struct Types {
    DataType x, y, filter;
  };

  Problem(const WindowGeometry& g, Types types) {
    const WindowAxis &rows = g.window.rows, &cols = g.window.cols;
    const Dims filter_dims{g.out_channels, g.in_channels, rows.size, cols.size};
    x = {{g.batch, g.in_channels, g.in_rows, g.in_cols}, type_of(types.x), Tag::nhwc};
    y = {{g.batch, g.out_channels, g.out_rows, g.out_cols}, type_of(types.y), Tag::nhwc};
    filter = {filter_dims, type_of(types.filter), Tag::ohwi};
    any_filter = {filter_dims, type_of(types.filter), Tag::any};
    bias = {{g.out_channels}, kFloat, Tag::x};
    strides = {rows.stride, cols.stride};
    // oneDNN counts the gap between taps, so it calls a dense filter's dilation 0.
    dilations = {rows.dilation - 1, cols.dilation - 1};
    before = {rows.pad_before, cols.pad_before};
    after = {rows.pad_after, cols.pad_after};
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    // ONEDNN_DEFAULT_FPMATH_MODE must not trade precision for speed.
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  }

  dnnl::convolution_forward::primitive_desc forward(const Desc& bias_or_none) const {
    return {engine(),   dnnl::prop_kind::forward_training,
            kDirect,    x,
            any_filter, bias_or_none,
            y,          strides,
            dilations,  before,
            after,      attributes};
  }
};

/// A gradient's primitive needs the forward one as a hint, and that has one type for its inputs.
dnnl::convolution_forward::primitive_desc hint(const WindowGeometry& g, DataType type) {
  return Problem(g, {type, type, type}).forward({});
}

static_assert(size_t{Conv::kFilter} == ConvDataGrad::kFilter);

/// Holds what the two directions share. That is a primitive with its arguments, the filter in
/// oneDNN's layout, and perhaps a kernel of ours that finishes the result in place.
class OneDnnKernel : public Kernel {
 public:
  std::string implementation() const override { return name_; }
  size_t workspace_bytes() const override {
    return scratch_offset() + scratch_.get_desc().get_size();
  }
  size_t state_bytes() const override {
    return constant_filter_ ? packed_.get_desc().get_size() : 0;
  }
  void load(const Arguments& a) override {
    if (constant_filter_) pack_filter(a.inputs[Conv::kFilter], a.state);
  }

 protected:
  void set_up(const dnnl::primitive_desc& chosen, const Desc& plain, const Desc& packed,
              const KernelSpec& spec) {
    name_ = std::string(kOneDnn) + chosen.impl_info_str();
    primitive_ = dnnl::primitive(chosen);
    constant_filter_ = spec.constant[Conv::kFilter];
    packed_ = argument(DNNL_ARG_WEIGHTS, packed);
    scratch_ = argument(DNNL_ARG_SCRATCHPAD, chosen.scratchpad_desc());
    plain_ = {plain, engine(), DNNL_MEMORY_NONE};
    reorder_arguments_ = {{DNNL_ARG_FROM, plain_}, {DNNL_ARG_TO, packed_}};
    reorder_ = dnnl::reorder(plain_, packed_);
  }

  dnnl::memory argument(int role, const Desc& desc) {
    return arguments_[role] = {desc, engine(), DNNL_MEMORY_NONE};
  }
  void bind(int role, void* address) { arguments_.at(role).set_data_handle(address); }

  void pack_and_execute(const Arguments& a) {
    if (!constant_filter_) pack_filter(a.inputs[Conv::kFilter], a.workspace);
    scratch_.set_data_handle(static_cast<std::byte*>(a.workspace) + scratch_offset());
    primitive_.execute(stream_, arguments_);
    stream_.wait();
    if (epilogue_) epilogue_->run(a);
  }

  void add_epilogue(const KernelSpec& spec, const KernelSet& own) {
    epilogue_ = own.make_epilogue(spec);
  }

 private:
  void pack_filter(void* plain, void* packed) {
    plain_.set_data_handle(plain);
    packed_.set_data_handle(packed);
    reorder_.execute(stream_, reorder_arguments_);
  }

  size_t scratch_offset() const {
    return constant_filter_
               ? 0
               : round_up(static_cast<int64_t>(packed_.get_desc().get_size()), kAlignment);
  }

  std::string name_;
  bool constant_filter_ = false;
  dnnl::stream stream_{engine()};
  dnnl::primitive primitive_, reorder_;
  dnnl::memory plain_, packed_, scratch_;
  std::unordered_map<int, dnnl::memory> arguments_, reorder_arguments_;
  std::unique_ptr<Kernel> epilogue_;
};

class Forward final : public OneDnnKernel {
 public:
  Forward(const Conv& op, const KernelSpec& spec, const KernelSet& own) {
    const DataType type = spec.inputs[Conv::kX].element;
    Problem p(geometry(op, spec.inputs), {type, DataType::kFloat32, type});
    const TensorType& residual = spec.inputs[Conv::kResidual];
    // Only a lone ReLU becomes a post-op. Every other activation goes to our own epilogue.
    if (op.activation.kind == Activation::kRelu && !residual.present()) {
      dnnl::post_ops relu;
      relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
      p.attributes.set_post_ops(relu);
    } else if (op.activation || residual.present()) {
      add_epilogue(spec, own);
    }
    const auto chosen = p.forward(spec.inputs[Conv::kBias].present() ? p.bias : Desc());
    set_up(chosen, p.filter, chosen.weights_desc(), spec);
    argument(DNNL_ARG_SRC, p.x);
    argument(DNNL_ARG_DST, p.y);
    if (spec.inputs[Conv::kBias].present()) argument(DNNL_ARG_BIAS, p.bias);
  }

  void run(const Arguments& a) override {
    bind(DNNL_ARG_SRC, a.inputs[Conv::kX]);
    bind(DNNL_ARG_DST, a.outputs[Conv::kY]);
    if (a.inputs[Conv::kBias] != nullptr) bind(DNNL_ARG_BIAS, a.inputs[Conv::kBias]);
    pack_and_execute(a);
  }
};

class DataGrad final : public OneDnnKernel {
 public:
  DataGrad(const ConvDataGrad& op, const KernelSpec& spec, const KernelSet& own) {
    const WindowGeometry g = geometry(op, spec.inputs);
    const DataType type = spec.inputs[ConvDataGrad::kDy].element;
    const Problem p(g, {DataType::kFloat32, type, type});
    const dnnl::convolution_backward_data::primitive_desc chosen(
        engine(), kDirect, p.x, p.any_filter, p.y, p.strides, p.dilations, p.before, p.after,
        hint(g, type), p.attributes);
    set_up(chosen, p.filter, chosen.weights_desc(), spec);
    argument(DNNL_ARG_DIFF_DST, p.y);
    argument(DNNL_ARG_DIFF_SRC, p.x);
    if (op.activation || spec.inputs[ConvDataGrad::kAccumulate].present()) add_epilogue(spec, own);
  }

  void run(const Arguments& a) override {
    bind(DNNL_ARG_DIFF_DST, a.inputs[ConvDataGrad::kDy]);
    bind(DNNL_ARG_DIFF_SRC, a.outputs[ConvDataGrad::kDx]);
    pack_and_execute(a);
  }
};

/// It sums the gradient in oneDNN's layout, and then copies that into ours.
class FilterGrad final : public Kernel {
 public:
  FilterGrad(const ConvFilterGrad& op, const KernelSpec& spec) {
    const WindowGeometry g = geometry(op, spec.inputs);
    const DataType type = spec.inputs[ConvFilterGrad::kDy].element;
    const Problem p(g, {type, type, DataType::kFloat32});
    const bool has_bias = spec.has_output(ConvFilterGrad::kDbias);
    const dnnl::convolution_backward_weights::primitive_desc chosen(
        engine(), kDirect, p.x, p.any_filter, has_bias ? p.bias : Desc(), p.y, p.strides,
        p.dilations, p.before, p.after, hint(g, type), p.attributes);
    name_ = std::string(kOneDnn) + chosen.impl_info_str();
    primitive_ = dnnl::primitive(chosen);
    const auto unbound = [](const Desc& desc) {
      return dnnl::memory(desc, engine(), DNNL_MEMORY_NONE);
    };
    arguments_ = {{DNNL_ARG_SRC, unbound(p.x)},
                  {DNNL_ARG_DIFF_DST, unbound(p.y)},
                  {DNNL_ARG_DIFF_WEIGHTS, unbound(chosen.diff_weights_desc())},
                  {DNNL_ARG_SCRATCHPAD, unbound(chosen.scratchpad_desc())}};
    if (has_bias) arguments_[DNNL_ARG_DIFF_BIAS] = unbound(p.bias);
    reorder_arguments_ = {{DNNL_ARG_FROM, arguments_[DNNL_ARG_DIFF_WEIGHTS]},
                          {DNNL_ARG_TO, unbound(p.filter)}};
    reorder_ = dnnl::reorder(reorder_arguments_[DNNL_ARG_FROM], reorder_arguments_[DNNL_ARG_TO]);
    scratch_offset_ =
        round_up(static_cast<int64_t>(chosen.diff_weights_desc().get_size()), kAlignment);
    scratch_bytes_ = chosen.scratchpad_desc().get_size();
  }

  std::string implementation() const override { return name_; }
  size_t workspace_bytes() const override { return scratch_offset_ + scratch_bytes_; }

  void run(const Arguments& a) override {
    const auto bind = [&](int role, void* address) {
      arguments_.at(role).set_data_handle(address);
    };
    bind(DNNL_ARG_SRC, a.inputs[ConvFilterGrad::kX]);
    bind(DNNL_ARG_DIFF_DST, a.inputs[ConvFilterGrad::kDy]);
    bind(DNNL_ARG_DIFF_WEIGHTS, a.workspace);
    bind(DNNL_ARG_SCRATCHPAD, static_cast<std::byte*>(a.workspace) + scratch_offset_);
    if (void* dbias = a.outputs[ConvFilterGrad::kDbias]) bind(DNNL_ARG_DIFF_BIAS, dbias);
    reorder_arguments_.at(DNNL_ARG_TO).set_data_handle(a.outputs[ConvFilterGrad::kDfilter]);
    primitive_.execute(stream_, arguments_);
    reorder_.execute(stream_, reorder_arguments_);
    stream_.wait();
  }

 private:
  std::string name_;
  size_t scratch_offset_ = 0, scratch_bytes_ = 0;
  dnnl::stream stream_{engine()};
  dnnl::primitive primitive_, reorder_;
  std::unordered_map<int, dnnl::memory> arguments_, reorder_arguments_;
};

}  // namespace

Instructions usable_instructions() {
  const auto has = [](unsigned isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; };
  if (has(dnnl_cpu_isa_avx512_core_bf16)) return Instructions::kAvx512Bf16;
  if (has(dnnl_cpu_isa_avx512_core)) return Instructions::kAvx512;
  return has(dnnl_cpu_isa_avx2) ? Instructions::kAvx2 : Instructions::kBaseline;
}

std::unique_ptr<Kernel> onednn_conv(const KernelSpec& spec, const KernelSet& own) {
  if (const auto* op = std::get_if<Conv>(&spec.op))
    return std::make_unique<Forward>(*op, spec, own);
  if (const auto* op = std::get_if<ConvFilterGrad>(&spec.op))
    return std::make_unique<FilterGrad>(*op, spec);
  return std::make_unique<DataGrad>(std::get<ConvDataGrad>(spec.op), spec, own);
}

}  // namespace trainmark::cpu

std::optional<std::string> trainmark::onednn_version() {
  const dnnl_version_t& version = *dnnl_version();
  return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}
