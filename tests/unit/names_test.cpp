#include <gtest/gtest.h>

#include <stepprof/detail/xplane/names.hpp>

namespace stepprof::detail::xplane {

TEST(OperationName, IsAPathAndATypeWhereXProfAllowsIt) {
  EXPECT_EQ(operation_name("encoder/layer_1.attn-q", "Compute"), "encoder/layer_1.attn-q:Compute");
  EXPECT_EQ(operation_name("Iterator", "Wait"), "Iterator_:Wait");
}

TEST(OperationName, OtherwiseEndsInItsOnlyColon) {
  EXPECT_EQ(operation_name("next batch", "Compute"), "next batch:");
  EXPECT_EQ(operation_name("_private", "Compute"), "_private:");
  EXPECT_EQ(operation_name("Model::run#k=v#", "Compute"), "Model..run.k=v.:");
  EXPECT_EQ(operation_name("", "Compute"), "(unnamed):");
}

TEST(InertName, HasNoMarkupOrControlCharacter) { EXPECT_EQ(inert_name("<b>\n\xFF"), "\u2039b\u203A \uFFFD"); }

TEST(StageName, IsNeverOneOfXProfsOwnNames) {
  EXPECT_EQ(stage_name("decode"), "decode");
  EXPECT_NE(stage_name(kHostInputTile), kHostInputTile);
  EXPECT_FALSE(contains(stage_name("a:Type"), ":"));
}

TEST(ArgumentKey, IsRenamedOnlyIfItWouldMeanSomethingElse) {
  for (const char* key : {"index", "batch size", "group"}) EXPECT_EQ(argument_key(key), key);
  for (const std::string_view key : {kGroupId, kStepName, kStepNumber, kIsRoot, kCorrelationId, kOperation, kFlow,
                                     kStageId, kKindStat, kSourceStat, kCutStat}) {
    EXPECT_EQ(argument_key(key), "arg." + std::string(key));
  }
}

TEST(ArgumentKey, TwoKeysNeverBecomeOne) { EXPECT_NE(argument_key("arg.flow"), argument_key("flow")); }

}  // namespace stepprof::detail::xplane
