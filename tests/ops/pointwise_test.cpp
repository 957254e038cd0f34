#include "tests/ops/op_test.h"

namespace trainmark {
namespace {

using PointwiseOps = OpTest;

/// This is more than one thread's or one block's share.
Shape large() { return {2, 37, 41, 24}; }

struct PointwiseForm {
  bool scale = false, shift = false, addend = false;
};
constexpr PointwiseForm kForms[] = {
    {false, false, false}, {true, false, false}, {false, true, false}, {true, true, false},
    {false, false, true},  {true, false, true},  {false, true, true},  {true, true, true}};

OpGraph forward(const Shape& x, Activation activation, const PointwiseForm& form) {
  OpGraph g;
  const Shape channels{x.back()};
  g.emit(Pointwise{activation},
         {g.uniform(x, -4, 8), form.scale ? g.uniform(channels, 0.5, 1.5) : kAbsent,
          g.input_if(form.shift, channels), g.input_if(form.addend, x)});
  return g;
}

struct GradientForm {
  bool scale = false, accumulate = false;
  bool dx = false, dscale = false, dshift = false;
};
constexpr GradientForm kGradientForms[] = {
    {.dx = true},
    {.dshift = true},
    {.dx = true, .dshift = true},
    {.accumulate = true, .dx = true},
    {.accumulate = true, .dx = true, .dshift = true},
    {.scale = true, .dx = true},
    {.scale = true, .dshift = true},
    {.scale = true, .dscale = true, .dshift = true},
    {.scale = true, .dx = true, .dscale = true},
    {.scale = true, .accumulate = true, .dx = true, .dshift = true},
    {.scale = true, .accumulate = true, .dx = true, .dscale = true, .dshift = true},
};

OpGraph gradient(const Shape& x, Activation activation, const GradientForm& form) {
  OpGraph g;
  g.emit(PointwiseGrad{activation},
         {g.gradient(x), g.activated(x, activation), form.dscale ? g.gradient(x) : kAbsent,
          g.input_if(form.scale, {x.back()}), g.input_if(form.accumulate, x)});
  g.want(PointwiseGrad::kDx, form.dx);
  g.want(PointwiseGrad::kDscale, form.dscale);
  g.want(PointwiseGrad::kDshift, form.dshift);
  return g;
}

TEST_F(PointwiseOps, EveryFormWithEveryActivation) {
  for (const Activation activation : kActivations) {
    SCOPED_TRACE(int{activation.kind});
    for (const PointwiseForm& form : kForms) {
      EXPECT_TRUE(matches_reference(forward({2, 3, 19}, activation, form)));
    }
    for (const GradientForm& form : kGradientForms) {
      EXPECT_TRUE(matches_reference(gradient({2, 3, 19}, activation, form)));
    }
  }
}

TEST_F(PointwiseOps, EveryFormAtEveryShape) {
  for (const Shape& x : elementwise_shapes()) {
    for (const PointwiseForm& form : kForms) {
      EXPECT_TRUE(matches_reference(forward(x, {Activation::kRelu}, form)));
    }
    for (const GradientForm& form : kGradientForms) {
      EXPECT_TRUE(matches_reference(gradient(x, {Activation::kRelu}, form)));
    }
  }
}

TEST_F(PointwiseOps, LargeTensors) {
  for (const Shape& x : {large(), Shape{1, 101, 113, 3}}) {
    EXPECT_TRUE(matches_reference(forward(x, {Activation::kRelu}, {})));
    EXPECT_TRUE(matches_reference(forward(x, {Activation::kRelu6}, std::end(kForms)[-1])));
    EXPECT_TRUE(matches_reference(gradient(x, {}, {.dshift = true})));
    EXPECT_TRUE(matches_reference(gradient(x, {Activation::kRelu}, std::end(kGradientForms)[-1])));
  }
}

TEST_F(PointwiseOps, SmoothActivationsAtTheirExtremes) {
  for (const Activation::Kind kind : {Activation::kTanh, Activation::kSigmoid}) {
    for (const double reach : {0.01, 30.0, 1000.0}) {
      OpGraph g;
      g.emit(Pointwise{{kind}}, {g.uniform({5, 67}, -reach, reach), kAbsent, kAbsent, kAbsent});
      EXPECT_TRUE(matches_reference(g)) << "inputs up to " << reach;
    }
  }
}

TEST_F(PointwiseOps, ConstantScaleAndShift) {
  OpGraph g;
  g.emit(Pointwise{}, {g.uniform({2, 9, 7, 3}, 0, 255), g.uniform({3}, 0, 0.01, Role::kConstant),
                       g.uniform({3}, -1, 0, Role::kConstant), kAbsent});
  EXPECT_TRUE(matches_reference(g));
}

TEST_F(PointwiseOps, Multiply) {
  std::vector<Shape> shapes = elementwise_shapes();
  shapes.push_back(large());
  for (const Shape& x : shapes) {
    OpGraph g;
    g.emit(Multiply{}, {g.input(x), g.input(x)});
    EXPECT_TRUE(matches_reference(g));
  }
}

TEST_F(PointwiseOps, OneTensorInTwoSlots) {
  OpGraph g;
  const ValueId x = g.input({3, 5, 19});
  g.emit(Multiply{}, {x, x});
  g.emit(Pointwise{}, {x, kAbsent, kAbsent, x});
  EXPECT_TRUE(matches_reference(g));
}

}  // namespace
}  // namespace trainmark
