// The whole way from a live stack to a report: capture, intern, encode, decode and symbolise.

#include "symbols/snapshot.hpp"

#include <dlfcn.h>

#include <array>

#include "profiler/snapshot_writer.hpp"
#include "profiler/unwinder.hpp"
#include "support.hpp"
#include "symbols/build_report.hpp"

namespace gcm::cli {
namespace {

namespace fs = std::filesystem;
using leaks::StackId;
using testing::EndsWith;
using testing::FieldsAre;

leaks::Backtrace captured_trace;

void capture_callers() {
  captured_trace = {};
  leaks::Unwinder{}.capture(address_of(__builtin_return_address(0)), captured_trace);
}

class Snapshots : public testing::Test {
 protected:
  // The stack of a callback from a plug-in, which is unloaded again.
  StackId capture_stack_through(const fs::path& plugin) {
    void* library = dlopen(plugin.c_str(), RTLD_NOW);
    if (library == nullptr) throw Error("{}", dlerror());
    reinterpret_cast<int (*)(void (*)())>(dlsym(library, "call_back"))(capture_callers);
    const StackId captured = stacks_.intern(captured_trace.get_returns().first(3));
    dlclose(library);
    stacks_.after_dlclose();
    return captured;
  }

  void add_lost_block(StackId stack, std::uint64_t bytes = 8) {
    leak_report_.lost.emplace_back(stack, false, AllocationCount{.bytes = bytes, .blocks = 1});
  }

  std::string encode() {
    using namespace std::string_view_literals;
    return {std::from_range, leaks::encode_snapshot(leak_report_, stacks_, "app\0\0-x\0"sv)};
  }

  Snapshot create_snapshot() { return parse_snapshot(encode(), "pipe"); }
  Report symbolize() { return build_report(std::array{create_snapshot()}); }

  static const Frame& get_frame(const Report& report, std::size_t leak, std::size_t depth) {
    return report.frames[report.leaks.at(leak).stack.at(depth)];
  }

  Scratch scratch_;
  leaks::StackTable stacks_;
  leaks::LeakReport leak_report_;
};

TEST_F(Snapshots, ResolveLinesAndInlinedCallsInAnUnloadedPlugin) {
  add_lost_block(capture_stack_through(built("PLUGIN_A")));
  const Report result = symbolize();
  using testing::_;
  EXPECT_THAT(get_frame(result, 0, 0),
              FieldsAre(_, _, "first::inlined_step(void (*)())", "inlined_step",
                        EndsWith("/plugin.cpp"), 6, true, _, _));
  EXPECT_THAT(get_frame(result, 0, 1),
              FieldsAre(_, _, "first::outer_step(void (*)())", "_ZN5first10outer_stepEPFvvE",
                        EndsWith("/plugin.cpp"), 10, false, _, _));
  EXPECT_EQ(get_frame(result, 0, 2).function, "call_back");
  EXPECT_EQ(result.modules[0].path, fs::canonical(built("PLUGIN_A")));
  EXPECT_THAT(result.processes, ElementsAre(FieldsAre(getpid(), ElementsAre("app", "", "-x"))));
  EXPECT_THAT(result.warnings, ElementsAre());
}

TEST_F(Snapshots, TellApartPluginsThatShareAnAddress) {
  const StackId first = capture_stack_through(built("PLUGIN_A"));
  const StackId second = capture_stack_through(built("PLUGIN_B"));
  ASSERT_TRUE(
      std::ranges::equal(stacks_.get_stack(first).returns, stacks_.get_stack(second).returns));
  EXPECT_EQ(capture_stack_through(built("PLUGIN_A")), first);
  add_lost_block(first, 20);
  add_lost_block(second, 10);
  const Report result = symbolize();
  EXPECT_THAT(get_frame(result, 0, 0).function, HasSubstr("first::"));
  EXPECT_THAT(get_frame(result, 1, 0).function, HasSubstr("other::"));
}

TEST_F(Snapshots, UseASeparateDebugFileAndOtherwiseGiveOffsets) {
  ASSERT_EQ(scratch_
                .shell("objcopy --only-keep-debug \"$PLUGIN_A\" p.debug && "
                       "objcopy --strip-all --add-gnu-debuglink=p.debug \"$PLUGIN_A\" p.so")
                .status,
            0);
  add_lost_block(capture_stack_through(scratch_ / "p.so"));
  const Report with = symbolize();
  EXPECT_EQ(get_frame(with, 0, 0).line, 6U);

  fs::remove(scratch_ / "p.debug");
  const Report without = symbolize();
  const Frame& bare = get_frame(without, 0, 0);
  EXPECT_EQ(bare.line, 0U);
  EXPECT_EQ(bare.offset, get_frame(with, 0, 0).offset);
}

TEST_F(Snapshots, WarnRatherThanUseAnotherBuildsSymbols) {
  fs::copy(built("PLUGIN_A"), scratch_ / "p.so");
  add_lost_block(capture_stack_through(scratch_ / "p.so"));
  fs::copy(built("PLUGIN_B"), scratch_ / "p.so", fs::copy_options::overwrite_existing);
  const Report result = symbolize();
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("p.so: the file has changed")));
  EXPECT_EQ(get_frame(result, 0, 0).function, "");
  fs::remove(scratch_ / "p.so");
  EXPECT_THAT(symbolize().warnings, ElementsAre(HasSubstr("p.so: the file is gone")));
}

TEST_F(Snapshots, NameALibraryByItsFileRatherThanItsLink) {
  fs::create_symlink(built("PLUGIN_A"), scratch_ / "link.so");
  add_lost_block(capture_stack_through(scratch_ / "link.so"));
  EXPECT_EQ(symbolize().modules.at(0).path, fs::canonical(built("PLUGIN_A")));
}

TEST_F(Snapshots, HideOurOwnFrames) {
  fs::copy(built("PLUGIN_A"), scratch_ / "libgcmalloc.so");
  add_lost_block(capture_stack_through(scratch_ / "libgcmalloc.so"));
  EXPECT_EQ(symbolize().modules.size(), 1U);
}

TEST_F(Snapshots, NameRoots) {
  void* library = dlopen(built("PLUGIN_A").c_str(), RTLD_NOW);
  const auto hold = [&](const leaks::Root& root) {
    const StackId stack = stacks_.intern(std::array{root.address});
    leak_report_.reachable.push_back(
        {stack,
         {.bytes = 9 - leak_report_.reachable.size(), .blocks = 1},
         {{.root = root, .steps = {{stack, 3}}, .root_name = {root.name.begin(), root.name.end()}}},
         {},
         {}});
  };
  hold({.address = address_of(dlsym(library, "plugin_cache")) + 16, .name = ""});
  hold({.kind = RootKind::kStack, .address = 0x1000, .thread = 7, .name = "worker"});
  hold({.address = 0x2000, .name = ""});
  const Report result = symbolize();
  dlclose(library);

  const auto steps = ElementsAre(FieldsAre(testing::SizeIs(1), 3));
  EXPECT_THAT(result.reachable.at(0).path.value(),
              FieldsAre(RootKind::kGlobal, "plugin_cache+0x10 in libplugin-first.so", steps));
  EXPECT_EQ(result.reachable.at(1).path.value().root, "thread 7 (worker)");
  EXPECT_EQ(result.reachable.at(2).path.value().root, "[anonymous] at 0x2000");
}

TEST_F(Snapshots, CountALeakInheritedThroughForkOnce) {
  const std::array<Address, 1> site{0x1000};
  add_lost_block(stacks_.intern(site), 100);
  leak_report_.lost[0].holds.push_back({stacks_.intern({}), {.bytes = 5, .blocks = 1}});
  const Snapshot parent = create_snapshot();
  stacks_.after_fork_in_child();
  add_lost_block(stacks_.intern(site), 1);

  const Report result = build_report(std::array{parent, create_snapshot()});
  ASSERT_EQ(result.leaks.size(), 1U);
  EXPECT_EQ(result.leaks[0].direct, (AllocationCount{.bytes = 101, .blocks = 2}));
  EXPECT_EQ(result.leaks[0].indirect(), (AllocationCount{.bytes = 5, .blocks = 1}));
}

TEST_F(Snapshots, RejectTruncationAndSurviveDamage) {
  add_lost_block(capture_stack_through(built("PLUGIN_A")));
  const std::string bytes = encode();
  const auto get_error_for = [](const std::string& damaged) {
    return error_from([&] { parse_snapshot(damaged, "pipe"); });
  };
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_THAT(get_error_for(bytes.substr(0, i)), HasSubstr("truncated"));
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(~damaged[i]);
    ASSERT_THAT(get_error_for(damaged), testing::AnyOf("no error", HasSubstr("pipe: ")));
  }
  EXPECT_THAT(get_error_for(bytes + "x"), HasSubstr("more after its end"));
}

}  // namespace
}  // namespace gcm::cli
