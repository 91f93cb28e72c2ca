#include <gtest/gtest.h>

#include <stepprof/detail/sources/curves/encoder.hpp>

namespace stepprof::detail {
namespace {

// A loop whose ticks are nanoseconds.
struct CurveLoop {
  void step(Nanos duration) {
    StepRecord record{};
    record.label = record.index = totals.steps();
    record.begin = now;
    record.end = now += static_cast<Ticks>(duration);
    const double tokens = 64;
    totals.add({record.label, record.index, static_cast<Nanos>(record.begin), static_cast<Nanos>(record.end), 0},
               std::array<std::int64_t, kKindCount>{0, duration, 0, 0}, &tokens, 1);
    points.add(record, totals);
  }

  Vector<CurveScalar> taken(Series series) {
    Vector<CurveScalar> all = points.take();
    const auto is_other = [series](const CurveScalar& scalar) { return scalar.series != index_of(series); };
    all.erase(std::remove_if(all.begin(), all.end(), is_other), all.end());
    return all;
  }

  Ticks now = 0;
  TickRate rate;
  CurveValues values;
  StepTotals totals;
  CurvePoints points{values, rate};
};

// Of 2 ms steps. Once points have reached their longest spacing the file grows steadily, so that part is scaled up.
std::size_t bytes_in_a_week(std::size_t curve_count, std::size_t name_size) {
  constexpr Nanos kWeek = kSecond * 7 * 24 * 3600;
  constexpr std::int64_t kUntilSteady = 5000000;
  constexpr std::int64_t kSteady = 1000000;
  std::vector<std::string> names;
  std::vector<Site> sites;
  for (std::size_t i = 0; i < curve_count; ++i) names.push_back(std::string(name_size - 2, 'x') + decimal(10 + i));
  sites.reserve(names.size());
  for (const std::string& name : names) sites.push_back({name.data(), name.size(), "", 0, Kind::kCompute, false});
  static constexpr Site kTokens{"tokens", 6, "", 0, Kind::kCompute, false};
  Counts counts;
  counts.add(kTokens, 1, false);
  CurveLoop loop;
  curves::Encoder encoder(loop.points, counts, loop.values, loop.rate);
  const auto bytes_of = [&](std::int64_t steps) {
    std::size_t bytes = 0;
    for (bool had_point = true; steps > 0; --steps) {
      for (std::size_t i = 0; had_point && i < sites.size(); ++i) loop.values.set(sites[i], 1, false);
      loop.step(2 * kMillisecond);
      had_point = loop.points.has_any();
      if (had_point) bytes += encoder.take_records({loop.now, 1e9}, {{"resident", 1}}).size();
    }
    return bytes;
  };
  const std::size_t early = bytes_of(kUntilSteady);
  return early + bytes_of(kSteady) * static_cast<std::size_t>(kWeek / (2 * kMillisecond) / kSteady);
}

TEST(Curves, AWeekOfShortStepsStaysUnder100MB) {
  const std::size_t bytes = bytes_in_a_week(1, 4);
  EXPECT_GT(bytes, 10000000U);
  EXPECT_LT(bytes, 100000000U);
}

TEST(Curves, SoDoesAWeekWithTheMostAndLongestNames) {
  EXPECT_LT(bytes_in_a_week(CurveValues::kMaxCurves, 256), 100000000U);
}

TEST(Curves, ThinningKeepsTheSlowestStepAndTheTotalTime) {
  CurveLoop loop;
  double total_ms = 0;
  std::int64_t position = -1;
  for (int n = 0; n < 20000; ++n) {
    loop.step(n == 15003 ? 502 * kMillisecond : 2 * kMillisecond);
    if (n == 19999) loop.points.finish(loop.totals);
    const Vector<CurveScalar> all = loop.points.take();
    if (all.empty()) continue;
    const std::int64_t before = std::exchange(position, all[0].position);
    total_ms += static_cast<double>(all[index_of(Series::kStep)].value) * to_double(position - before);
    EXPECT_EQ(all[index_of(Series::kSlowestStep)].value, before < 15003 && position >= 15003 ? 502 : 2);
  }
  EXPECT_EQ(position, 19999);
  EXPECT_NEAR(total_ms, 40500, 0.01);
}

TEST(Curves, StepsThatFindNoRoomGoIntoALaterPoint) {
  CurveLoop loop;
  for (int n = 0; n < 10000; ++n) loop.step(kMillisecond);
  EXPECT_LT(loop.taken(Series::kStep).back().position, 5000);
  loop.points.finish(loop.totals);
  const Vector<CurveScalar> last = loop.taken(Series::kStep);
  ASSERT_EQ(last.size(), 1U);
  EXPECT_EQ(last[0].position, 9999);
  EXPECT_FLOAT_EQ(last[0].value, 1);
}

TEST(Curves, TheChecksumIsCrc32cMasked) {
  constexpr std::uint32_t kOfDigits = 0xE3069283;
  EXPECT_EQ(curves::masked_checksum("123456789"), (kOfDigits >> 15U | kOfDigits << 17U) + 0xA282EAD8U);
}

}  // namespace
}  // namespace stepprof::detail
