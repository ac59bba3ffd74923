// Runs the pacer against simulated programs.

#include "gc/policy/pacer.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gcm {
namespace {

struct SimulatedProgram {
  std::size_t live = 256 * kMiB;
  double survival = 0;       // Of new blocks, at their first cycle. They replace old ones.
  bool is_building = false;  // They are added instead.
  bool frees = false;
  Duration time_per_byte = 1ns;  // Of allocation. Marking takes a nanosecond a byte.
  Duration fixed_cost = 100us;
  double noise = 0;  // Measured times vary by up to this share.
  Duration snapshot_faulting{};
  Pacer::Conditions conditions{};
};

struct SimulationSummary {
  std::size_t full_cycles = 0;
  std::size_t minor_cycles = 0;
  std::size_t snapshots = 0;
  std::size_t peak = 0;
  Duration marking{};
  Duration faulting{};
  Duration longest_planned_pause{};
};

SimulationSummary simulate(const Pacer::Settings& settings, SimulatedProgram program,
                           std::size_t total) {
  Pacer pacer(settings);
  SimulationSummary summary;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> noise(1 - program.noise, 1 + program.noise);
  std::size_t kept = 0;
  CyclePlan plan{.trigger = program.live};
  total += program.live;
  for (std::size_t allocated = 0; allocated < total; plan = pacer.get_plan(program.conditions)) {
    const bool is_full = plan.kind == CycleKind::kFull;
    const std::size_t growth = plan.trigger + (plan.starts_in_pause ? 0 : plan.runway);
    if (program.is_building && allocated != 0) program.live += growth;
    const auto marked =
        is_full ? program.live
                : static_cast<std::size_t>(static_cast<double>(growth) * program.survival);
    const Duration marking = from_seconds(to_seconds(1ns * marked) * noise(random));
    const Duration faulting =
        plan.strategy == Strategy::kSnapshot ? program.snapshot_faulting : 0ns;
    pacer.update({.kind = plan.kind,
                  .strategy = plan.strategy,
                  .is_heap_write_protected = plan.prepares_minor || !plan.starts_in_pause,
                  .has_freed = program.frees,
                  .allocated_bytes = kept + growth,
                  .marked_bytes = marked,
                  .growth = growth,
                  .interval = program.time_per_byte * growth,
                  .marking = marking,
                  .tracing = marking,
                  .fixed_cost = from_seconds(to_seconds(program.fixed_cost) * noise(random)),
                  .faulting = faulting});
    summary.peak = std::max(summary.peak, kept + growth);
    if (allocated != 0) {
      summary.marking += marking;
      summary.faulting += faulting;
      summary.snapshots += plan.strategy == Strategy::kSnapshot ? 1 : 0;
      ++(is_full ? summary.full_cycles : summary.minor_cycles);
      if (is_full && plan.starts_in_pause)
        summary.longest_planned_pause = std::max(summary.longest_planned_pause, marking);
    }
    kept = is_full ? marked : kept + marked;
    allocated += growth;
  }
  return summary;
}

TEST(Pacer, TheHeapStaysWithinItsShareOfGrowth) {
  for (const unsigned percent : {25U, 100U, 300U}) {
    for (const double survival : {0.0, 0.1, 1.0}) {
      const SimulationSummary summary =
          simulate({.growth_percent = percent}, {.survival = survival, .noise = 0.5}, 20 * kGiB);
      EXPECT_LE(summary.peak, 256 * kMiB / 100 * (105 + percent)) << percent << "% " << survival;
    }
  }
}

TEST(Pacer, BlocksThatDieYoungNeedNoFullCycle) {
  // The one cycle shows that the program has stopped building.
  EXPECT_EQ(simulate({}, {.noise = 0.5}, 10 * kGiB).full_cycles, 1U);
}

TEST(Pacer, AProgramWhoseBlocksAllSurviveLosesLittleToMinorCycles) {
  const SimulationSummary tried = simulate({}, {.survival = 1}, 20 * kGiB);
  const SimulationSummary never = simulate({.generational = false}, {.survival = 1}, 20 * kGiB);
  EXPECT_EQ(never.minor_cycles, 0U);
  EXPECT_GT(tried.minor_cycles, 0U);
  EXPECT_LT(tried.marking, never.marking + (never.marking / 10));
}

TEST(Pacer, TheBudgetOfASmallHeapGrowsWithTheRootOfTheFixedCost) {
  const auto count_cycles = [](Duration fixed_cost) {
    return simulate({.generational = false}, {.live = kMiB, .fixed_cost = fixed_cost}, 10 * kGiB)
        .full_cycles;
  };
  EXPECT_NEAR(static_cast<double>(count_cycles(100us)) / static_cast<double>(count_cycles(10ms)),
              10, 1);
}

TEST(Pacer, StaysUnderALimitButDoesNotSpinPastIt) {
  const SimulatedProgram program{.live = 700 * kMiB, .survival = 0.5};
  EXPECT_LE(simulate({.limit = 870 * kMiB}, program, 20 * kGiB).peak, 880 * kMiB);
  EXPECT_LT(simulate({.limit = 100 * kMiB}, program, 20 * kGiB).marking, 20ns * 20 * kGiB);
}

TEST(Pacer, AProgramThatFreesAndDoesNotLeakIsCollectedLessOften) {
  SimulatedProgram program{.live = 8 * kMiB, .is_building = true, .time_per_byte = 10ns};
  const std::size_t without_frees = simulate({}, program, 4 * kGiB).full_cycles;
  program.frees = true;
  EXPECT_LE(2 * simulate({}, program, 4 * kGiB).full_cycles, without_frees);
  EXPECT_EQ(simulate({.expects_garbage = true}, program, 4 * kGiB).full_cycles, without_frees);
}

TEST(Pacer, ALeakThatStartsLaterIsNoticedInOneCycle) {
  Pacer pacer({.generational = false});
  CycleResult result{.has_freed = true,
                     .allocated_bytes = kGiB,
                     .marked_bytes = kGiB,
                     .growth = kGiB,
                     .interval = 1s,
                     .marking = 1s};
  pacer.update(result);
  EXPECT_GT(pacer.get_plan({}).trigger, 2 * kGiB);
  result.allocated_bytes = 2 * kGiB;
  pacer.update(result);
  EXPECT_LT(pacer.get_plan({}).trigger, kGiB);
}

TEST(Pacer, PlansNoPauseBeyondTheGoal) {
  for (const std::size_t live : {512 * kKiB, 4 * kMiB, 16 * kMiB}) {
    EXPECT_LE(simulate({}, {.live = live, .survival = 1}, kGiB).longest_planned_pause, 1ms) << live;
  }
}

TEST(Pacer, SnapshotsCostAtMostAFifthOfTheTime) {
  SimulatedProgram program{.conditions = {.can_track_writes = false, .can_snapshot = true}};
  const SimulationSummary cheap = simulate({}, program, 20 * kGiB);
  EXPECT_EQ(cheap.snapshots, cheap.full_cycles);
  program.snapshot_faulting = 1s;
  const SimulationSummary costly = simulate({}, program, 20 * kGiB);
  EXPECT_GT(costly.snapshots, 1U);
  EXPECT_LT(costly.faulting - (costly.snapshots * 1ns * program.live), 1ns * 20 * kGiB / 4);
}

TEST(Pacer, SharedMappingsAndAPendingLeakSiteMoveTheTrigger) {
  Pacer pacer({});
  EXPECT_EQ(pacer.get_plan({.untrackable_root_bytes = kGiB}).trigger, 512 * kMiB);
  pacer.update({.has_pending_leak_site = true, .allocated_bytes = 2 * kGiB, .marked_bytes = kGiB});
  EXPECT_EQ(pacer.get_plan({}).trigger, kMiB);
}

TEST(Pacer, AfterAnAbortedCycleTheNextIsFullAndRetriesBackOff) {
  Pacer pacer({.stress = true});
  pacer.update({.allocated_bytes = kGiB, .marked_bytes = kGiB / 2});
  ASSERT_EQ(pacer.get_plan({}).kind, CycleKind::kMinor);
  const CycleResult aborted{.status = make_abort({.code = AbortCode::kSuspendTimeout})};
  pacer.update(aborted);
  const CyclePlan first = pacer.get_plan({});
  pacer.update(aborted);
  EXPECT_EQ(first.kind, CycleKind::kFull);
  EXPECT_GT(pacer.get_plan({}).trigger, first.trigger);
}

}  // namespace
}  // namespace gcm
