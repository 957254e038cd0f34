#include <cmath>
#include <limits>

#include "tests/ops/op_test.h"
#include "tests/support/guarded_run.h"

namespace trainmark {
namespace {

using RecurrentOps = OpTest;

ValueId weight(OpGraph& g, const Shape& shape, int64_t fan_in, Role role) {
  const double limit = std::sqrt(3 / static_cast<double>(fan_in));
  return g.uniform(shape, -limit, limit, role);
}

/// With learned weights it trains; with constant ones it infers, and keeps nothing for a gradient.
constexpr Role kWeightRoles[] = {Role::kLearned, Role::kConstant};

TEST_F(RecurrentOps, Lstm) {
  const Shape outputs[] = {{1, 1, 3},   {2, 7, 1},   {1, 5, 64},  {3, 6, 19}, {2, 9, 32},
                           {10, 4, 80}, {21, 3, 24}, {2, 40, 16}, {7, 2, 261}};
  for (const Shape& h : outputs) {
    for (const bool reverse : {false, true}) {
      for (const Role role : kWeightRoles) {
        OpGraph g;
        const int64_t units = h[2];
        const ValueId recurrent = weight(g, {4 * units, units}, units, role);
        const ValueIds made =
            g.emit(Lstm{reverse}, {g.uniform({h[0], h[1], 4 * units}, -2, 2), recurrent});
        g.want(Lstm::kGates, role == Role::kLearned);
        if (role == Role::kLearned) {
          g.emit(LstmGrad{reverse},
                 {g.input(h), made[Lstm::kH], made[Lstm::kC], made[Lstm::kGates], recurrent});
        }
        EXPECT_TRUE(matches_reference(g)) << "reverse " << reverse;
      }
    }
  }
}

TEST_F(RecurrentOps, LstmCell) {
  for (const Shape& c : {Shape{1, 1024}, {3, 19}, {2, 1}}) {
    for (const double reach : {3, 200}) {
      OpGraph g;
      g.emit(LstmCell{}, {g.uniform({c[0], 4 * c[1]}, -reach, reach), g.input(c)});
      EXPECT_TRUE(matches_reference(g)) << "gates up to " << reach;
    }
  }
}

TEST_F(RecurrentOps, DiagonalLstm) {
  struct Case {
    Shape x;
    int64_t units;
  };
  // Rows that are no multiple of four make the quarters cut through a row.
  const Case cases[] = {{{2, 8, 8, 16}, 16}, {{1, 5, 7, 16}, 16}, {{3, 7, 2, 16}, 16},
                        {{1, 1, 6, 16}, 16}, {{1, 6, 1, 16}, 16}, {{1, 18, 5, 16}, 16},
                        {{2, 3, 4, 3}, 5},   {{1, 4, 3, 19}, 8},  {{2, 20, 3, 3}, 5}};
  for (const Case& c : cases) {
    for (const bool reverse : {false, true}) {
      for (const Role role : kWeightRoles) {
        OpGraph g;
        const int64_t gates = 4 * c.units;
        const ValueId x = g.input(c.x);
        const ValueId input_weight = weight(g, {c.x[3], gates}, 4, role);
        const ValueId recurrent_weight = weight(g, {2 * c.units, gates}, 4, role);
        const ValueIds made =
            g.emit(DiagonalLstm{reverse}, {x, input_weight, g.uniform({gates}, -1, 1, role),
                                           recurrent_weight, g.uniform({gates}, -1, 1, role)});
        g.want(DiagonalLstm::kSaved, role == Role::kLearned);
        if (role == Role::kLearned) {
          g.emit(DiagonalLstmGrad{reverse},
                 {g.input(g.shape(made[DiagonalLstm::kY])), x, made[DiagonalLstm::kSaved],
                  input_weight, recurrent_weight});
        }
        EXPECT_TRUE(matches_reference(g)) << "reverse " << reverse;
      }
    }
  }
}

TEST_F(RecurrentOps, Attention) {
  for (const Shape& keys : {Shape{1, 20, 1024}, {3, 7, 19}, {2, 1, 24}, {1, 300, 3}}) {
    OpGraph g;
    g.emit(Attention{},
           {g.input({keys[0], keys[2]}), g.input(keys), g.input(keys),
            g.uniform({keys[2]}, -1, 1, Role::kConstant), g.uniform({1}, 2, 3, Role::kConstant)});
    EXPECT_TRUE(matches_reference(g));
  }
}

TEST_F(RecurrentOps, ArgMax) {
  for (const Shape& x : {Shape{1, 32316}, {10, 19}, {3, 1}, {5, 1001}}) {
    OpGraph distinct;
    distinct.emit(ArgMax{}, {distinct.uniform(x, -2, -1)});
    EXPECT_TRUE(matches_reference(distinct));

    OpGraph tied;
    tied.emit(ArgMax{}, {tied.numbers({x}, {0, 1, 0, 0, 0, 2, 0})});
    EXPECT_TRUE(matches_reference(tied));
  }
}

TEST_F(RecurrentOps, ArgMaxOfNoNumberIsStillAValidToken) {
  using Limits = std::numeric_limits<float>;
  for (const float filler : {Limits::quiet_NaN(), -Limits::infinity()}) {
    OpGraph g;
    const ValueIds token = g.emit(ArgMax{}, {g.numbers({{1, 1001}}, {filler})});
    const double index = run_guarded(backend(), g.graph()).values[token[ArgMax::kIndex]][0];
    EXPECT_GE(index, 0);
    EXPECT_LT(index, 1001);
  }
}

}  // namespace
}  // namespace trainmark
