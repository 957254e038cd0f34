#include "tests/tools/cli/command.h"

namespace trainmark {
namespace {

using testing::HasSubstr;

TEST_F(Command, TheMicroSuiteHasAScoreOfItsOwn) {
  EXPECT_THAT(shrunk("--device cpu --suite micro").out, HasSubstr("Micro score: "));
  const Result result = stored().at(0);
  EXPECT_EQ(result.tests.size(), 16U);
  EXPECT_GT(result.scores.micro.value_or(0), 0);
  EXPECT_FALSE(result.scores.inference);
  EXPECT_THAT(result.nonstandard, testing::IsEmpty());
  EXPECT_THAT(real("history").out, HasSubstr("Micro"));
}

TEST_F(Command, SomeMicroTestsGiveNoScore) {
  EXPECT_THAT(shrunk("--device cpu --suite micro --tests 5").out,
              HasSubstr("the micro score needs all 16 tests"));
  EXPECT_EQ(outline(stored().at(0)), "5-micro");
  EXPECT_THAT(real("--suite micro --tests 99").err, HasSubstr("such as 1-micro,"));
}

}  // namespace
}  // namespace trainmark
