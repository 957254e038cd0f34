#include "core/passes/extended_fusion.h"

#include <optional>
#include <utility>

#include "core/passes/activation_gradient.h"

namespace trainmark {
namespace {

// Each rule looks at one node. It removes a node by taking away its outputs.

/// Returns that operand's place, after giving the node absent operands up to it if it lacks them.
ValueId& extended_slot(ValueIds& operands, size_t slot) {
  if (operands.size() <= slot) operands.resize(slot + 1, kAbsent);
  return operands[slot];
}

bool is_plain_sum(const Node& node) {
  const auto* op = std::get_if<Pointwise>(&node.op);
  return op != nullptr && !op->activation && node.inputs[Pointwise::kScale] == kAbsent &&
         node.inputs[Pointwise::kShift] == kAbsent && node.inputs[Pointwise::kResidual] != kAbsent;
}

void extend_data_gradient(Graph&, const Links&, Node& node) {
  auto* op = std::get_if<ConvDataGrad>(&node.op);
  if (op == nullptr) return;
  op->extended = true;
  node.outputs.resize(ConvDataGrad::kDfilter + 1, kAbsent);
}

/// Only a pool's winners get a gradient, and the pool's result holds their values. So the
/// derivative can be taken on the smaller tensor.
void differentiate_before_unpooling(Graph& graph, const Links& links, Node& node) {
  if (!is_activation_gradient(node)) return;
  Node* unpool = links.sole_source<MaxPoolGrad>(node.inputs[PointwiseGrad::kDy]);
  if (unpool == nullptr) return;
  const Node* pool = links.node_of<MaxPool>(links.writer(unpool->inputs[MaxPoolGrad::kWinner]));
  if (pool == nullptr || pool->inputs[MaxPool::kX] != node.inputs[PointwiseGrad::kY]) return;
  const ValueId pooled = pool->outputs[MaxPool::kY];
  const ValueId between =
      std::exchange(unpool->outputs[MaxPoolGrad::kDx], node.outputs[PointwiseGrad::kDx]);
  graph.values[between].type = graph.values[pooled].type;
  node.inputs[PointwiseGrad::kDy] = std::exchange(unpool->inputs[MaxPoolGrad::kDy], between);
  node.inputs[PointwiseGrad::kY] = pooled;
  node.outputs[PointwiseGrad::kDx] = between;
  std::swap(node, *unpool);
}

/// An extended data gradient takes both an activation's derivative and the bias's sum.
void differentiate_in_data_gradient(Graph&, const Links& links, Node& node) {
  Node* source = fuse_into_data_gradient(links, node);
  if (source == nullptr) return;
  source->outputs[ConvDataGrad::kDxSum] = node.outputs[PointwiseGrad::kDshift];
  node.outputs.clear();
}

/// A scale commutes with the derivative of the activation before it, as in a network's last layer.
void scale_with_activation(Graph&, const Links& links, Node& node) {
  if (!is_activation_gradient(node)) return;
  Node* source = links.sole_source<PointwiseGrad>(node.inputs[PointwiseGrad::kDy]);
  if (source == nullptr || std::get<PointwiseGrad>(source->op).activation) return;
  if (source->inputs[PointwiseGrad::kAccumulate] != kAbsent) return;
  for (size_t sum = PointwiseGrad::kDscale; sum < source->outputs.size(); ++sum) {
    if (source->outputs[sum] != kAbsent) return;
  }
  std::get<PointwiseGrad>(node.op).sums_dx = true;
  node.inputs[PointwiseGrad::kDy] = source->inputs[PointwiseGrad::kDy];
  node.inputs[PointwiseGrad::kScale] = source->inputs[PointwiseGrad::kScale];
  node.outputs = {node.outputs[PointwiseGrad::kDx], kAbsent, kAbsent,
                  node.outputs[PointwiseGrad::kDshift]};
  source->outputs.clear();
}

template <class Gradient>
ValueId* add_dx_sum(Node& node) {
  std::get<Gradient>(node.op).sums_dx = true;
  return &extended_slot(node.outputs, Gradient::kDxSum);
}

/// Returns the output in which the node that writes `dx` can leave its sum, or null if it cannot.
ValueId* place_for_sum(const Links& links, ValueId dx) {
  if (Node* node = links.source<ConvDataGrad>(dx)) return &node->outputs[ConvDataGrad::kDxSum];
  if (Node* node = links.source<PointwiseGrad>(dx)) {
    return as_plain_gradient(*node) != nullptr ? &node->outputs[PointwiseGrad::kDshift]
                                               : add_dx_sum<PointwiseGrad>(*node);
  }
  if (Node* node = links.source<InstanceNormGrad>(dx)) return add_dx_sum<InstanceNormGrad>(*node);
  return nullptr;
}

/// A bias's gradient is summed by the node that writes its terms.
void sum_at_the_source(Graph& graph, const Links& links, Node& node) {
  const PointwiseGrad* op = as_plain_gradient(node);
  if (op == nullptr || op->activation || node.outputs[PointwiseGrad::kDx] != kAbsent) return;
  ValueId* place = place_for_sum(links, node.inputs[PointwiseGrad::kDy]);
  if (place == nullptr) return;
  const ValueId sum = node.outputs[PointwiseGrad::kDshift];
  if (*place == kAbsent) *place = sum;
  for (const auto [reader, slot] : links.readers(sum)) graph.nodes[reader].inputs[slot] = *place;
  node.outputs.clear();
}

/// A gradient that reads x anyway need not read y too.
void recompute_activation(Graph&, const Links& links, Node& node) {
  auto* op = std::get_if<PointwiseGrad>(&node.op);
  if (op == nullptr || !op->activation || node.inputs[PointwiseGrad::kX] == kAbsent) return;
  const Node* forward = links.source<Pointwise>(node.inputs[PointwiseGrad::kY]);
  if (forward == nullptr || forward->inputs[Pointwise::kResidual] != kAbsent) return;
  op->recomputes_y = true;
  node.inputs[PointwiseGrad::kShiftInPlaceOfY] = forward->inputs[Pointwise::kShift];
}

/// Both gradients of a depthwise convolution read the same window of dy.
void join_depthwise_gradients(Graph&, const Links&, Node& node) {
  const auto* op = std::get_if<ConvFilterGrad>(&node.op);
  if (op == nullptr || !op->conv.depthwise) return;
  if (node.outputs[ConvFilterGrad::kDbias] != kAbsent) return;
  // Autodiff puts the data gradient first. A sum over branches may have moved it since.
  Node* data = &node - 1;
  const auto* other = std::get_if<ConvDataGrad>(&data->op);
  if (other == nullptr || !other->conv.depthwise || other->conv.window != op->conv.window) return;
  if (data->inputs[ConvDataGrad::kDy] != node.inputs[ConvFilterGrad::kDy]) return;
  if (other->activation) return;
  data->inputs[ConvDataGrad::kX] = node.inputs[ConvFilterGrad::kX];
  data->outputs[ConvDataGrad::kDfilter] = node.outputs[ConvFilterGrad::kDfilter];
  node.outputs.clear();
}

/// A depthwise layer whose gradients are one node takes its own activation's derivative on load.
void differentiate_on_load(Graph&, const Links& links, Node& node) {
  auto* op = std::get_if<ConvDataGrad>(&node.op);
  if (op == nullptr || !op->conv.depthwise) return;
  if (node.outputs[ConvDataGrad::kDfilter] == kAbsent) return;
  Node* source = links.sole_source<PointwiseGrad>(node.inputs[ConvDataGrad::kDy]);
  if (source != &node - 1 || !is_activation_gradient(*source)) return;
  op->own_activation = std::get<PointwiseGrad>(source->op).activation;
  node.inputs[ConvDataGrad::kDy] = source->inputs[PointwiseGrad::kDy];
  extended_slot(node.inputs, ConvDataGrad::kOwnY) = source->inputs[PointwiseGrad::kY];
  extended_slot(node.outputs, ConvDataGrad::kDzSum) = source->outputs[PointwiseGrad::kDshift];
  source->outputs.clear();
}

/// cuDNN fuses ReLU but not ReLU6. Where only depthwise convolutions read the result, they apply
/// the cap as they load it. ReLU6's derivative is the same with and without the cap.
void cap_on_load(Graph& graph, const Links& links, Node& node) {
  auto* op = std::get_if<Conv>(&node.op);
  if (op == nullptr || op->conv.depthwise || op->activation.kind != Activation::kRelu6) return;
  std::vector<Convolution*> loads;
  for (const auto [index, slot] : links.readers(node.outputs[Conv::kY])) {
    if (index == Links::kNoNode) return;
    Op& reader = graph.nodes[index].op;
    auto* forward = std::get_if<Conv>(&reader);
    auto* data = std::get_if<ConvDataGrad>(&reader);
    if (forward != nullptr && slot == Conv::kX && forward->conv.depthwise) {
      loads.push_back(&forward->conv);
    } else if (data != nullptr && slot == ConvDataGrad::kX && data->conv.depthwise) {
      loads.push_back(&data->conv);
    } else {
      return;
    }
  }
  op->activation = {Activation::kRelu};
  for (Convolution* conv : loads) conv->caps_input = true;
}

/// Returns the slot of the input that the op can add to its result, if it has one.
std::optional<size_t> addend_slot(const Op& op) {
  if (is_one_of<InstanceNorm>(op)) return InstanceNorm::kAddend;
  if (is_one_of<MaxPoolGrad>(op)) return MaxPoolGrad::kAddend;
  if (is_one_of<AvgPoolGrad>(op)) return AvgPoolGrad::kAddend;
  if (is_one_of<Resize>(op)) return Resize::kAddend;
  return std::nullopt;
}

/// The source of a term moves down to the sum. A norm's statistics are read only later, by the
/// backward pass.
void add_at_the_source(Graph& graph, const Links& links, Node& node) {
  if (!is_plain_sum(node)) return;
  const ValueId x = node.inputs[Pointwise::kX], residual = node.inputs[Pointwise::kResidual];
  for (const auto& [term, other] : {std::pair{x, residual}, {residual, x}}) {
    const size_t index = links.writer(term);
    if (index == Links::kNoNode || links.readers(term).size() != 1) continue;
    Node& source = graph.nodes[index];
    const std::optional<size_t> slot = addend_slot(source.op);
    if (!slot || *slot < source.inputs.size()) continue;
    Node joined = source;
    extended_slot(joined.inputs, *slot) = other;
    joined.outputs[kMainOutput] = node.outputs[Pointwise::kY];
    source.outputs.clear();
    node = std::move(joined);
    return;
  }
}

/// A decoder's step is a concatenation, a dense layer and a cell.
void join_decoder_cell(Graph& graph, const Links& links, Node& node) {
  if (!std::holds_alternative<LstmCell>(node.op)) return;
  const Node* dense = links.sole_source<Conv>(node.inputs[LstmCell::kGates]);
  if (dense == nullptr || std::get<Conv>(dense->op).activation) return;
  if (dense->inputs[Conv::kBias] == kAbsent || dense->inputs[Conv::kResidual] != kAbsent) return;
  const Node* parts = links.sole_source<Concat>(dense->inputs[Conv::kX]);
  if (parts == nullptr || std::get<Concat>(parts->op).axis != 1) return;
  if (parts->inputs.size() > DenseLstmCell::kMostParts) return;

  const ValueId h = node.outputs[LstmCell::kNewH];
  Node joined{DenseLstmCell{},
              {dense->inputs[Conv::kFilter], dense->inputs[Conv::kBias], node.inputs[LstmCell::kC],
               kAbsent},
              {h, node.outputs[LstmCell::kNewC], kAbsent}};
  joined.inputs.insert(joined.inputs.end(), parts->inputs.begin(), parts->inputs.end());
  const size_t here = links.writer(h);
  if (here + 1 < graph.nodes.size()) {
    Node& next = graph.nodes[here + 1];
    if (is_plain_sum(next) && next.inputs[Pointwise::kX] == h &&
        links.writer(next.inputs[Pointwise::kResidual]) != here) {
      joined.inputs[DenseLstmCell::kResidual] = next.inputs[Pointwise::kResidual];
      joined.outputs[DenseLstmCell::kSum] = std::exchange(next.outputs, {})[Pointwise::kY];
    }
  }
  node = std::move(joined);
}

/// Returns an operand of an Adam node that updates a single tensor.
ValueId adam_operand(const Node& adam, Adam::Role role) { return adam.inputs[Adam::slot(0, role)]; }

/// Returns the node that makes the gradient, if `node` is Adam, and is the only reader of a
/// `Known`. The fused updates take no loss scale.
template <class Known>
Node* gradient_source(const Links& links, const Node& node) {
  const auto* adam = std::get_if<Adam>(&node.op);
  if (adam == nullptr || adam->loss_scale != 1) return nullptr;
  return links.sole_source<Known>(adam_operand(node, Adam::kGradient));
}

/// Returns the inputs of an op that fuses this Adam node. They are the rate, the weight, its
/// moments, and then `rest`, from which the op works out the gradient.
ValueIds fused_adam_inputs(const Node& adam, const ValueIds& rest) {
  ValueIds inputs{adam.inputs[Adam::kRate], adam_operand(adam, Adam::kWeight),
                  adam_operand(adam, Adam::kFirstMoment), adam_operand(adam, Adam::kSecondMoment)};
  for (const ValueId id : rest) inputs.push_back(id);
  return inputs;
}

/// With few samples, a dense layer's gradient is cheaper to work out than to store and load.
void differentiate_in_adam(Graph& graph, const Links& links, Node& node) {
  constexpr int64_t kMostSamples = 4;
  const Node* source = gradient_source<ConvFilterGrad>(links, node);
  if (source == nullptr || source->outputs[ConvFilterGrad::kDbias] != kAbsent) return;
  const auto& op = std::get<ConvFilterGrad>(source->op);
  const WindowGeometry g = geometry(op, graph.types(source->inputs));
  if (op.conv.depthwise || !g.is_matrix_product() || g.out_pixels() > kMostSamples) return;
  node = {DenseAdam{}, fused_adam_inputs(node, source->inputs)};
}

/// The update takes the place of the gradient's node, since others read the factor's gradient.
void scale_in_adam(Graph&, const Links& links, Node& node) {
  Node* source = gradient_source<ScaleFilterGrad>(links, node);
  if (source == nullptr) return;
  const ValueIds& in = source->inputs;
  const ValueId weight = adam_operand(node, Adam::kWeight);
  // The weight's readers must be ScaleFilter and these two.
  if (in[ScaleFilterGrad::kFilter] != weight || links.readers(weight).size() != 3) return;
  Node update{
      ScaledAdam{},
      fused_adam_inputs(node, {in[ScaleFilterGrad::kDscaled], in[ScaleFilterGrad::kFactor]}),
      {source->outputs[ScaleFilterGrad::kDfactor]}};
  node = {source->op, in};
  *source = std::move(update);
}

/// Adam applies a spectral norm's gradient as it loads, which spares a pass over the filter.
void unnormalise_in_adam(Graph&, const Links& links, Node& node) {
  const Node* source = gradient_source<SpectralNormGrad>(links, node);
  if (source != nullptr) node = {SpectralAdam{}, fused_adam_inputs(node, source->inputs)};
}

using Rule = void (*)(Graph&, const Links&, Node&);

void apply_rules(Graph& graph, std::initializer_list<Rule> rules) {
  for (const Rule rule : rules) {
    const Links links(graph);
    for (Node& node : graph.nodes) {
      if (!node.outputs.empty() || is_update(node.op)) rule(graph, links, node);
    }
    remove_dead_code(graph);
  }
}

}  // namespace

// The order matters. A depthwise layer must take its own activation's derivative before the next
// layer's data gradient claims it, and a derivative must pass a pool before it can join one.
void fuse_extended(Graph& graph, bool into_adam) {
  apply_rules(graph, {extend_data_gradient, join_depthwise_gradients, differentiate_on_load,
                      differentiate_before_unpooling, differentiate_in_data_gradient,
                      scale_with_activation, sum_at_the_source, recompute_activation, cap_on_load,
                      add_at_the_source, join_decoder_cell});
  if (into_adam) apply_rules(graph, {differentiate_in_adam, scale_in_adam, unnormalise_in_adam});
}

}  // namespace trainmark
