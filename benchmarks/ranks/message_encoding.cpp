#include "benchmarks/ranks/messages.h"
#include "text/codec_definition.h"

namespace trainmark {

template <>
inline constexpr bool kStaysInProcess<const Suite*> = true;

template struct Codec<RankJob>;
template struct Codec<WorkerMessage>;
template struct Codec<Greeting>;
template struct Codec<Order>;
template struct Codec<Report>;
template struct Codec<RankReading>;
template struct Codec<std::vector<std::string>>;

}  // namespace trainmark
