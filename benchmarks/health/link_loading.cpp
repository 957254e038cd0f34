// Tries the links between cards by NCCL's all-reduce: each pair, and then all the cards together.

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "benchmarks/health/links.h"
#include "benchmarks/health/load_log.h"
#include "gpu_backend/loads/gpu_loads.h"
#include "gpu_backend/nvidia/libraries.h"

namespace trainmark {
namespace {

/// Makes ranks of some of the cards. Every card's worker takes part in each gather.
class SomeCards final : public Ranks {
 public:
  SomeCards(std::vector<int> members, int own, const LoadLog& log)
      : members_(std::move(members)), own_(own), log_(log) {}

  int rank() const override {
    return static_cast<int>(std::ranges::find(members_, own_) - members_.begin());
  }
  int count() const override { return static_cast<int>(members_.size()); }
  std::vector<std::string> all_gather(const std::string& text) override {
    const std::vector<std::string> all = log_.all_gather(text);
    std::vector<std::string> texts;
    for (const int member : members_) texts.push_back(all.at(member));
    return texts;
  }
  std::unique_ptr<HostBucket> make_bucket(size_t /*floats*/) override {
    throw std::logic_error("cards sum nothing on the host");
  }

 private:
  std::vector<int> members_;
  int own_;
  const LoadLog& log_;
};

}  // namespace

// Two cards meet when their numbers add up to the round's, so each pair meets once.
int partner_in_round(int card, int cards, int round) { return (round + cards - card) % cards; }

void load_links(const HealthJob& job, LoadLog& log) {
  try {
    nccl_version();
  } catch (const GpuError& error) {
    log.seen().card.links_skipped = error.what();
    return;
  }
  const auto cards = static_cast<int>(job.cards.size());
  const auto own =
      static_cast<int>(std::ranges::find(job.cards, job.device.selector()) - job.cards.begin());
  const std::unique_ptr<GpuLoads> loads = make_gpu_loads(job.device.gpu->info.index);
  const auto measure_with = [&](std::vector<int> members, const std::string& name) {
    log.begin(measure_in_words(name));
    SomeCards ranks(std::move(members), own, log);
    const LoadResult result = loads->measure_all_reduce(ranks, job.plan.link_bytes);
    log.add_measure(name, "GB/s", result.per_second / 1e9);
    if (result.wrong_result) log.add_wrong(name, "the sums of an all-reduce were wrong");
    log.publish();
  };
  for (int round = 0; round < cards; ++round) {
    if (const int other = partner_in_round(own, cards, round); other != own) {
      measure_with({std::min(own, other), std::max(own, other)}, link_measure(job.cards[other]));
    } else {
      log.begin("waiting for the other cards");
      log.all_gather("");
    }
  }
  std::vector<int> all(cards);
  std::iota(all.begin(), all.end(), 0);
  measure_with(all, measure::kAllReduce);
}

}  // namespace trainmark
