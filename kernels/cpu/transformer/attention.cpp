// Attention goes a tile of scores at a time, as in FlashAttention (Dao et al. 2022), so its memory
// grows with the number of steps and not with its square. With S = Q K' * kAttentionScale:
//
//   forward    y = P V, with P = exp(S - stats) and stats = log(sum over keys of exp(S))
//   backward   dV = P' dy, dS = P * (dy V' - sum(dy * y)), dQ = dS K * scale, dK = dS' Q * scale
//
// A tile is held transposed, as [keys, queries]. The sums over keys are then plain vector sums, and
// neither keys nor values need transposing. A task is one head of one sample. The plain versions
// are reference::compute, in tests/support/reference/transformer.cpp.
#include "kernels/cpu/matmul/microkernel.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

constexpr int64_t kD = kHeadWidth;
constexpr int64_t kQueries = 64, kMostKeys = 96;
static_assert(kQueries == kD, "Every GEMM here has rows of one length.");

/// Points to one head's [steps, D] band of a tensor.
template <class Float>
struct Band {
  Float* data;
  int64_t pitch;

  Float* row(int64_t step) const { return data + step * pitch; }
};

struct Head {
  int64_t sample, query, key_value;

  Head(const AttentionGeometry& g, int64_t task)
      : sample(task / g.heads.queries),
        query(task % g.heads.queries),
        key_value(query / g.group()) {}
};

template <class Float>
Band<Float> band(Float* tensor, const AttentionGeometry& g, const AttentionGeometry::Part& part,
                 int64_t sample, int64_t head) {
  return {tensor + sample * g.steps * part.pitch + part.first_channel + head * kD, part.pitch};
}

/// Sets to = from * factor in `rows` rows of D numbers.
void copy_rows(Band<const float> from, Band<float> to, int64_t rows, float factor = 1) {
  for (int64_t row = 0; row < rows; ++row) {
    HWY_UNROLL(4)
    for (int64_t d = 0; d < kD; d += kLanes) {
      store(load(from.row(row) + d) * splat(factor), to.row(row) + d);
    }
  }
}

/// Turns [queries, D] into [D, kQueries], with zeros in the columns that are left over.
void transpose_queries(const float* rows, int64_t queries, float* columns) {
  if (queries < kQueries) clear(columns, kD * kQueries);
  transpose(rows, kD, columns, kQueries, queries, kD);
}

template <int Rows, bool kTransposed>
HWY_NOINLINE void multiply_rows(int64_t n, int64_t k, const float* a, const float* b, float* c,
                                bool accumulate) {
  for (int64_t col = 0; col < n; col += kTileCols) {
    TileSums<Rows> sums;
    HWY_UNROLL(4)
    for (int64_t d = 0; d < k; ++d)
      sums.add(a + d * (kTransposed ? kD : 1), kTransposed ? 1 : kD, b + d * kD + col);
    sums.write(c + col, kD, accumulate);
  }
}

/// Computes c[m, n] = a[m, k] b[k, n], or adds it to c. All rows are D apart, and all are in the
/// cache, so this is faster than `gemm`. If `kTransposed` is set, a is stored as [k, m].
template <bool kTransposed = false>
void multiply(int64_t m, int64_t n, int64_t k, const float* a, const float* b, float* c,
              bool accumulate) {
  constexpr std::array kKernels{&multiply_rows<1, kTransposed>, &multiply_rows<2, kTransposed>,
                                &multiply_rows<3, kTransposed>, &multiply_rows<4, kTransposed>,
                                &multiply_rows<5, kTransposed>, &multiply_rows<6, kTransposed>};
  const int64_t whole = n / kTileCols * kTileCols;
  for (int64_t row = 0; row < m;) {
    const int64_t rows = next_part(m - row, kTileRows);
    kKernels[rows - 1](whole, k, a + row * (kTransposed ? 1 : kD), b, c + row * kD, accumulate);
    row += rows;
  }
  gemm({.m = m,
        .n = n - whole,
        .k = k,
        .a = kTransposed ? StridedMatrix{a, 1, kD} : StridedMatrix{a, kD, 1},
        .b = b + whole,
        .ldb = kD,
        .c = c + whole,
        .ldc = kD,
        .accumulate = accumulate});
}

/// Describes one tile of the scores.
struct Tile {
  Span queries, keys;
  bool causal;

  /// Returns the queries, rounded up to whole vectors.
  int64_t columns() const { return round_up(queries.size(), kLanes); }
  bool is_masked() const { return causal && keys.end - 1 > queries.begin; }
  /// Says which of the queries from `column` on may see the key in `row`.
  HWY_INLINE auto sees(int64_t row, int64_t column) const {
    const int64_t blind = keys.begin + row - queries.begin - column;
    return hn::Not(hn::FirstN(Floats(), std::clamp<int64_t>(blind, 0, kLanes)));
  }
};

/// Calls visit(tile) for the tiles of a block of queries, in the order of the keys.
template <class Visit>
void for_each_tile(const AttentionGeometry& g, Span queries, Visit visit) {
  const int64_t keys = g.heads.causal ? queries.end : g.steps;
  const int64_t size = even_block(keys, kMostKeys, kTileRows);
  for (int64_t index = 0; index * size < keys; ++index) {
    visit(Tile{queries, block(keys, size, index), g.heads.causal});
  }
}

/// Holds a head's keys and values without the gaps between their rows, which would crowd them into
/// a few of the cache's sets.
class PackedHead {
 public:
  PackedHead(const AttentionGeometry& g, Workspace& workspace)
      : keys(workspace.take_per_thread(g.steps * kD)),
        values(workspace.take_per_thread(g.steps * kD)) {}

  void pack(const AttentionGeometry& g, const Head& head, const Arguments& a) const {
    copy_rows(band(a.in(g.key.slot), g, g.key, head.sample, head.key_value), {keys.own(a), kD},
              g.steps);
    copy_rows(band(a.in(g.value.slot), g, g.value, head.sample, head.key_value),
              {values.own(a), kD}, g.steps);
  }

  ThreadRegion keys, values;
};

/// Takes one vector of queries through the online softmax. Its scores become exp(score -
/// largest), and what has been summed so far is rescaled to the new largest score.
template <bool kMasked>
void exponentiate(const Tile& tile, int64_t column, float* scores, float* largest, float* total,
                  float* y) {
  const int64_t keys = tile.keys.size();
  const Vec before = load(largest + column);
  Vec now = before;
  HWY_UNROLL(4)
  for (int64_t row = 0; row < keys; ++row) {
    const Vec score = load(scores + row * kQueries + column);
    now = hn::Max(now, kMasked ? hn::IfThenElse(tile.sees(row, column), score, before) : score);
  }
  Vec sum = zero();
  HWY_UNROLL(2)
  for (int64_t row = 0; row < keys; ++row) {
    float* at = scores + row * kQueries + column;
    Vec weight = exp(load(at) - now);
    if (kMasked) weight = hn::IfThenElseZero(tile.sees(row, column), weight);
    sum += weight;
    store(weight, at);
  }
  const Vec shrink = exp(before - now);
  store(now, largest + column);
  store(hn::MulAdd(load(total + column), shrink, sum), total + column);
  HWY_UNROLL(4)
  for (int64_t d = 0; d < kD; ++d) {
    store(load(y + d * kQueries + column) * shrink, y + d * kQueries + column);
  }
}

/// Turns a tile's scores into the softmax's weights, and the weights' gradient into the scores'.
void differentiate_softmax(const Tile& tile, const float* stats, const float* overlap,
                           float* weights, float* dscores) {
  const int64_t keys = tile.keys.size(), columns = tile.columns();
  const bool masked = tile.is_masked();
  for (int64_t row = 0; row < keys; ++row) {
    for (int64_t column = 0, i = row * kQueries; column < columns; column += kLanes, i += kLanes) {
      Vec weight = exp(load(weights + i) - load(stats + column));
      if (masked) weight = hn::IfThenElseZero(tile.sees(row, column), weight);
      store(weight, weights + i);
      store(weight * (load(dscores + i) - load(overlap + column)), dscores + i);
    }
  }
}

class Forward final : public WorkspaceKernel {
 public:
  explicit Forward(const AttentionGeometry& g)
      : WorkspaceKernel("own, fused"), g_(g), packed_(g, workspace_) {}

  void run(const Arguments& a) override {
    parallel_for(g_.batch * g_.heads.queries, [&](int64_t task) {
      const Head head(g_, task);
      packed_.pack(g_, head, a);
      for (int64_t index = 0; index * kQueries < g_.steps; ++index) {
        run_block(head, block(g_.steps, kQueries, index),
                  a.out(SelfAttention::kStats) + task * g_.steps, a);
      }
    });
  }

 private:
  void run_block(const Head& head, Span queries, float* stats, const Arguments& a) const {
    float *rows = rows_.own(a), *query = query_.own(a), *y = y_.own(a), *scores = scores_.own(a);
    const auto from = band(a.in(g_.query.slot), g_, g_.query, head.sample, head.query);
    copy_rows({from.row(queries.begin), from.pitch}, {rows, kD}, queries.size(), kAttentionScale);
    transpose_queries(rows, queries.size(), query);
    alignas(64) float largest[kQueries], total[kQueries] = {};
    std::fill_n(largest, kQueries, kLowest);
    clear(y, kD * kQueries);
    for_each_tile(g_, queries, [&](const Tile& tile) {
      const int64_t first = tile.keys.begin * kD, keys = tile.keys.size();
      multiply(keys, tile.columns(), kD, packed_.keys.own(a) + first, query, scores, false);
      for (int64_t column = 0; column < tile.columns(); column += kLanes) {
        if (tile.is_masked()) {
          exponentiate<true>(tile, column, scores, largest, total, y);
        } else {
          exponentiate<false>(tile, column, scores, largest, total, y);
        }
      }
      multiply<true>(kD, tile.columns(), keys, packed_.values.own(a) + first, scores, y, true);
    });
    transpose(y, kQueries, rows, kD, kD, queries.size());
    const auto to =
        band(a.out(SelfAttention::kY), g_, {.pitch = g_.width()}, head.sample, head.query);
    for (int64_t q = 0; q < queries.size(); ++q) {
      copy_rows({rows + q * kD, kD}, {to.row(queries.begin + q), to.pitch}, 1, 1 / total[q]);
      stats[queries.begin + q] = largest[q] + std::log(total[q]);
    }
  }

  static constexpr float kLowest = -1e30F;
  AttentionGeometry g_;
  PackedHead packed_;
  ThreadRegion rows_ = workspace_.take_per_thread(kQueries * kD);
  ThreadRegion query_ = workspace_.take_per_thread(kD * kQueries);
  ThreadRegion y_ = workspace_.take_per_thread(kD * kQueries);
  ThreadRegion scores_ = workspace_.take_per_thread(kMostKeys * kQueries);
};

class Backward final : public WorkspaceKernel {
 public:
  explicit Backward(const AttentionGeometry& g)
      : WorkspaceKernel("own, fused"), g_(g), packed_(g, workspace_) {
    if (g.group() > 1) {
      shares_ = workspace_.take(2 * g.steps * kD, g.batch * g.heads.queries);
    } else {
      own_share_ = workspace_.take_per_thread(2 * g.steps * kD);
    }
  }

  void run(const Arguments& a) override {
    parallel_for(g_.batch * g_.heads.queries, [&](int64_t task) {
      const Head head(g_, task);
      float* share = g_.group() > 1 ? shares_.in(a.workspace, task) : own_share_.own(a);
      clear(share, 2 * g_.steps * kD);
      packed_.pack(g_, head, a);
      for (int64_t index = 0; index * kQueries < g_.steps; ++index) {
        run_block(head, block(g_.steps, kQueries, index),
                  a.in(SelfAttentionGrad::kStats) + task * g_.steps, share, a);
      }
      if (g_.group() == 1) write_share(head, share, a);
    });
    if (g_.group() == 1) return;
    parallel_for(g_.batch * g_.heads.key_values, [&](int64_t index) {
      const int64_t first = index * g_.group();
      float* sum = shares_.in(a.workspace, first);
      add_rows(sum + shares_.stride, shares_.stride, g_.group() - 1, sum, 2 * g_.steps * kD);
      write_share(Head(g_, first), sum, a);
    });
  }

 private:
  /// A share holds what one query head adds to the gradients of its keys, and then of its values.
  void write_share(const Head& head, const float* share, const Arguments& a) const {
    copy_rows({share, kD}, band(a.out(g_.key.slot), g_, g_.key, head.sample, head.key_value),
              g_.steps);
    copy_rows({share + g_.steps * kD, kD},
              band(a.out(g_.value.slot), g_, g_.value, head.sample, head.key_value), g_.steps);
  }

  void run_block(const Head& head, Span queries, const float* all_stats, float* share,
                 const Arguments& a) const {
    float *query_rows = blocks_[0].own(a), *query = blocks_[1].own(a), *dy_rows = blocks_[2].own(a),
          *dy = blocks_[3].own(a), *dquery = blocks_[4].own(a);
    float *weights = weights_.own(a), *dscores = dscores_.own(a);
    const int64_t count = queries.size();
    const auto block_of = [&](size_t slot, const AttentionGeometry::Part& part) {
      const auto whole = band(a.in(slot), g_, part, head.sample, head.query);
      return Band<const float>{whole.row(queries.begin), whole.pitch};
    };
    copy_rows(block_of(g_.query.slot, g_.query), {query_rows, kD}, count, kAttentionScale);
    copy_rows(block_of(SelfAttentionGrad::kDy, {.pitch = g_.width()}), {dy_rows, kD}, count);
    transpose_queries(query_rows, count, query);
    transpose_queries(dy_rows, count, dy);
    alignas(64) float stats[kQueries] = {}, overlap[kQueries] = {};
    const auto y = block_of(SelfAttentionGrad::kY, {.pitch = g_.width()});
    for (int64_t q = 0; q < count; ++q) {
      stats[q] = all_stats[queries.begin + q];
      overlap[q] = dot(dy_rows + q * kD, y.row(q), kD);
    }

    for_each_tile(g_, queries, [&](const Tile& tile) {
      const int64_t first = tile.keys.begin * kD, keys = tile.keys.size(), columns = tile.columns();
      const float* key = packed_.keys.own(a) + first;
      multiply(keys, columns, kD, key, query, weights, false);
      multiply(keys, columns, kD, packed_.values.own(a) + first, dy, dscores, false);
      differentiate_softmax(tile, stats, overlap, weights, dscores);
      multiply(keys, kD, count, weights, dy_rows, share + g_.steps * kD + first, true);
      multiply(keys, kD, count, dscores, query_rows, share + first, true);
      multiply<true>(kD, columns, keys, key, dscores, dquery, tile.keys.begin > 0);
    });
    transpose(dquery, kQueries, query_rows, kD, kD, count);
    const auto to = band(a.out(g_.query.slot), g_, g_.query, head.sample, head.query);
    copy_rows({query_rows, kD}, {to.row(queries.begin), to.pitch}, count, kAttentionScale);
  }

  ThreadRegion take_block() { return workspace_.take_per_thread(kQueries * kD); }

  AttentionGeometry g_;
  PackedHead packed_;
  Region shares_;
  ThreadRegion own_share_;
  std::array<ThreadRegion, 5> blocks_{take_block(), take_block(), take_block(), take_block(),
                                      take_block()};
  ThreadRegion weights_ = workspace_.take_per_thread(kMostKeys * kQueries);
  ThreadRegion dscores_ = workspace_.take_per_thread(kMostKeys * kQueries);
};

}  // namespace

KernelPtr make(const SelfAttention& op, const KernelSpec& spec) {
  return KernelPtr(new Forward(geometry(op.heads, spec.inputs)));
}

KernelPtr make(const SelfAttentionGrad& op, const KernelSpec& spec) {
  return KernelPtr(new Backward(geometry(op.heads, spec.inputs)));
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
