// Runs `gcmalloc leaks` and the library together, on the programs in programs/.

#include <arpa/inet.h>

#include <csignal>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <thread>

#include "report/json.hpp"
#include "support.hpp"
#include "support/descriptor.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

constexpr int kLeakStatus = 23;
constexpr int kIncompleteStatus = 2;

class LeakCheck : public testing::Test {
 protected:
  // `command` may use the variables of meson.build, such as $LEAKER.
  Outcome check_leaks(std::string_view command, std::string_view flags = "") {
    return scratch_.shell(
        std::format("$GCMALLOC leaks --json report.json {} -- {}", flags, command));
  }

  Report read_report() { return load_report(scratch_ / "report.json"); }

  std::uint64_t count_lost_bytes(std::string_view command, std::string_view flags = "") {
    const Outcome outcome = check_leaks(command, flags);
    const Totals totals = read_report().totals();
    EXPECT_EQ(outcome.status, totals.direct.blocks != 0 ? kLeakStatus : 0) << outcome.err;
    return (totals.direct + totals.indirect).bytes;
  }

  void expect_lost_nodes(std::uint64_t count) {
    const Report report = read_report();
    EXPECT_EQ(report.totals().direct, (AllocationCount{24 * count, count}));
    EXPECT_EQ(report.totals().indirect, (AllocationCount{16 * count, count}));
    EXPECT_THAT(report.unexamined, ElementsAre());
  }

  Scratch scratch_;
};

class ProcessExit : public LeakCheck, public testing::WithParamInterface<const char*> {};

TEST_P(ProcessExit, ReportsEveryLostBlock) {
  EXPECT_EQ(check_leaks(std::string{"$LEAKER "} + GetParam()).status, kLeakStatus);
  expect_lost_nodes(100);
}

INSTANTIATE_TEST_SUITE_P(
    Leaks, ProcessExit,
    testing::Values("lose", "lose exit-7", "lose _exit", "lose exec", "lose execle", "lose execvpe",
                    "lose fexecve", "lose execveat", "lose quick_exit", "lose default-actions term",
                    "lose interrupt", "lose term-while-allocating", "lose close",
                    "lose use-up-descriptors", "lose drop-root", "detach lose", "lose-in-thread",
                    "lose abort", "lose crash", "lose crash-in-thread", "lose alarm",
                    "lose raise-again", "lose return-from-abort-handler", "lose double-free",
                    "daemon lose", "lose failed-exec", "lose spawn system"));

TEST_F(LeakCheck, CleanProgramKeepsItsStatusAndGetsOneLine) {
  const Outcome outcome = scratch_.shell("$GCMALLOC leaks -- $LEAKER hold exit-7");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_THAT(outcome.err, testing::MatchesRegex("gcmalloc: summary: no leaks; [^\n]*\n"));
  EXPECT_EQ(check_leaks("$LEAKER hold term").status, 128 + SIGTERM);
  EXPECT_EQ(check_leaks("$LEAKER crash").status, 128 + SIGSEGV);
  EXPECT_EQ(check_leaks("$LEAKER raise-again").status, 128 + SIGTERM);
}

TEST_F(LeakCheck, ThreadsThatForkAndPointersInTheKernelAreNoLeak) {
  EXPECT_EQ(count_lost_bytes("$LEAKER hold-in-kernel threads"), 0U);
  EXPECT_EQ(read_report().processes.size(), 17U);
}

TEST_F(LeakCheck, LeakInheritedThroughForkCountsOnce) {
  check_leaks("$LEAKER lose lose-in-child");
  expect_lost_nodes(110);
}

TEST_F(LeakCheck, StacksThatShareTheirInnermostFrameStayApart) {
  EXPECT_THAT(check_leaks("$LEAKER lose-in-turn").err, HasSubstr("lose_large()"));
  const Report report = read_report();
  ASSERT_EQ(report.leaks.size(), 2U);
  EXPECT_EQ(report.leaks[0].direct, (AllocationCount{1'000'000, 1000}));
  EXPECT_EQ(report.leaks[1].direct, (AllocationCount{10'000, 1000}));
}

TEST_F(LeakCheck, ResizedBlockHasTheSizeLastRequested) {
  EXPECT_EQ(count_lost_bytes("$LEAKER lose-resized"), 340'001U);
}

TEST_F(LeakCheck, ReportsAfterTheDestructorsOfLibraries) {
  EXPECT_EQ(count_lost_bytes("$LEAKER register-in-library"), 400U);
}

TEST_F(LeakCheck, EncodedPointerHidesNoLeakButGetsANote) {
  EXPECT_THAT(
      check_leaks("$LEAKER lose lose-printed").err,
      HasSubstr("an encoded pointer, such as a shifted or printed address, may lead to 2 of"));
  expect_lost_nodes(102);
}

TEST_F(LeakCheck, LargeRunningProcessReportsThroughAChildThatItReaps) {
  const Outcome outcome = scratch_.shell(
      "mkfifo ready; $GCMALLOC run --watch=leaks -- $LEAKER hold-much serve >ready & read pid "
      "<ready;"
      "$GCMALLOC report $pid --json report.json >report.txt; echo $?;"
      // The reaped child's page faults become its parent's `cminflt`.
      "for attempt in $(seq 600); do test $(cut -d' ' -f11 /proc/$pid/stat) -gt 0 && break; sleep "
      "0.1; done;"
      "test $attempt -lt 600 && echo reaped; kill $pid; wait $pid; echo $?");
  EXPECT_EQ(outcome.out, "23\nreaped\n143\n") << outcome.err;
  expect_lost_nodes(100);
  EXPECT_EQ(read_report().reachable.at(0).retained, (AllocationCount{40'000'000, 2'000'000}));
}

TEST_F(LeakCheck, NamesTheGlobalThatRetainsAList) {
  EXPECT_THAT(check_leaks("$LEAKER hold", "--show-reachable").err,
              AllOf(HasSubstr("24,000 bytes in 1,000 blocks still reachable, retaining 40,000 "
                              "bytes in 2,000 blocks"),
                    HasSubstr("held by the global registry in leaker"),
                    HasSubstr("| [[gnu::noipa]] Node* new_node(Node* next) {")));
  EXPECT_THAT(scratch_.shell("$GCMALLOC leaks -- $LEAKER hold-much").err,
              HasSubstr("the global registry in leaker holds 38.1 MiB in 2,000,000 blocks\n"));
}

TEST_F(LeakCheck, NamesEachProcessThatWasNotExamined) {
  for (const auto& [command, message] : std::map<std::string, std::string>{
           {"$LEAKER kill-child", "leaker kill-child) was not examined: it ended without a report"},
           {"env -i /bin/true", "(/bin/true) was not examined: it did not load gcmalloc"},
           {"sh -c '$STATIC_PROGRAM; true'", "static-program) was not examined: it did not load"},
           {"$LEAKER clearenv spawn", "(/bin/true) was not examined"},
           {"$LEAKER clearenv system", "(sh -c true) was not examined"},
           {"$OWN_MALLOC", "own-malloc defines its own malloc"}}) {
    const Outcome outcome = check_leaks(command);
    EXPECT_EQ(outcome.status, kIncompleteStatus) << command;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(message), Not(HasSubstr("no leaks"))));
  }
  EXPECT_EQ(scratch_.shell("$GCMALLOC render report.json").status, kIncompleteStatus);
  EXPECT_EQ(check_leaks("env -i /bin/true", "--allow-unexamined 'tr*'").status, 0);
  EXPECT_EQ(count_lost_bytes("$WRAPPED_MALLOC"), 100'000U);
}

TEST_F(LeakCheck, KilledCommandKeepsItsStatusAndGetsNoVerdict) {
  const Outcome outcome = check_leaks("$LEAKER lose kill");
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("without a report"), Not(HasSubstr("no leaks"))));
}

TEST_F(LeakCheck, SamplingWithoutACompletedCycleGetsNoVerdict) {
  const Outcome outcome = scratch_.shell("$GCMALLOC run --sample -- $LEAKER lose block-in-vfork");
  EXPECT_EQ(outcome.status, kIncompleteStatus);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("no collection cycle"), Not(HasSubstr("no leaks"))));
}

TEST_F(LeakCheck, BadFileIsRefusedBeforeTheCommandRuns) {
  const Outcome outcome = check_leaks("echo ran", "--pprof missing/heap.%p.gz");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("cannot write missing/heap.%p.gz"));
}

TEST_F(LeakCheck, EveryOutputPathTakesTheProcessId) {
  const Outcome outcome = scratch_.shell(
      "pid=$($GCMALLOC leaks --json %p.json --html %p.html --pprof %p.gz --gen-suppressions %p.supp"
      " -- sh -c '/bin/true; echo $$'); ls $pid.json $pid.html $pid.gz $pid.supp");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(LeakCheck, HonoursLeakSanitizerAnnotations) {
  for (const auto& [steps, bytes] :
       std::map<std::string, std::uint64_t>{{"known ignore", 0},
                                            {"disable disable enable other enable", 0},
                                            {"disable enable other", 7},
                                            {"register", 16},
                                            {"unregister", 48},
                                            {"other turn-off", 0},
                                            {"known check other", 0},
                                            {"other check ignore other", 7}}) {
    EXPECT_EQ(count_lost_bytes("$ANNOTATED " + steps), bytes) << steps;
  }
  EXPECT_EQ(check_leaks("$ANNOTATED query known query other query").out, "001");
  EXPECT_EQ(scratch_.shell("$GCMALLOC run -- $ANNOTATED other ignore check query").out, "0");
}

TEST_F(LeakCheck, ReadsTheSuppressionsOfLeakSanitizersOptionsAndListsUnusedOnes) {
  scratch_.write("my lsan.supp", "leak:create_other_leak\nleak:absent\n");
  for (const char* variable : {"LSAN_OPTIONS", "DEFAULT_OPTIONS"}) {
    EXPECT_EQ(count_lost_bytes(std::format(
                  "env {}='verbosity=0:suppressions=\"my lsan.supp\"' $ANNOTATED other", variable)),
              0U);
    EXPECT_THAT(read_report().unused_suppressions,
                ElementsAre(testing::EndsWith("my lsan.supp:2: leak:absent")));
  }
  EXPECT_THAT(check_leaks("env LSAN_OPTIONS=suppressions=missing $ANNOTATED other").err,
              AllOf(HasSubstr("suppressions not applied: cannot read"), HasSubstr("7 bytes")));
}

TEST_F(LeakCheck, SuppressionsNameTheAllocationFunction) {
  const std::uint64_t total = count_lost_bytes("$CYCLES_O0 0");
  for (const auto& [pattern, bytes] :
       std::map<std::string, std::uint64_t>{{"strdup", 5}, {"operator new", 12}, {"^calloc", 0}}) {
    scratch_.write("one.supp", "leak:" + pattern);
    EXPECT_EQ(count_lost_bytes("$CYCLES_O0 0", "--suppressions one.supp"), total - bytes)
        << pattern;
  }
}

TEST_F(LeakCheck, SuppressionsPassBetweenValgrindAndGcmalloc) {
  const std::string valgrind = "valgrind -q --leak-check=full --error-exitcode=9";
  const Outcome outcome = scratch_.shell(
      std::format("$GCMALLOC leaks --gen-suppressions ours.supp -- $CYCLES_O2 1;"
                  "{0} --suppressions=ours.supp $CYCLES_O2 1; echo $?;"
                  "{0} --gen-suppressions=all $CYCLES_O2 1 2>&1 | grep -v ^== >theirs.supp",
                  valgrind));
  EXPECT_EQ(outcome.out, "0\n") << outcome.err;
  EXPECT_THAT(read_file(scratch_ / "theirs.supp"),
              AllOf(HasSubstr("fun:strdup"), HasSubstr("fun:clone")));
  EXPECT_EQ(count_lost_bytes("$CYCLES_O2 1", "--suppressions theirs.supp"), 0U);
  EXPECT_EQ(count_lost_bytes("$CYCLES_O2 1", "--suppressions ours.supp"), 0U);
}

TEST_F(LeakCheck, CycleIsOneFindingWhateverItsAddresses) {
  check_leaks("$CYCLES_O2 3000");
  const Report report = read_report();
  ASSERT_EQ(std::ranges::count(report.leaks, true, &Leak::cycle), 1);
  EXPECT_EQ(report.leaks.front().direct.blocks, 12'000U);
  EXPECT_EQ(std::ranges::count(report.leaks.front().holds, true, &Allocations::in_cycle), 2)
      << "the child, and the map's node, which points to its header in the parent";
}

TEST_F(LeakCheck, BaselineSurvivesAmountsEditsAndOptimisationButCatchesANewLeak) {
  ASSERT_EQ(scratch_.shell("cp $CYCLES_O0 caf\xe9 && strip caf\xe9").status, 0);
  const auto expect_only_new_leak = [&](const std::string& program, const std::string& baseline) {
    EXPECT_EQ(count_lost_bytes(program + " 500", "--baseline " + baseline), 0U) << program;
    EXPECT_EQ(count_lost_bytes(program + " 1 new", "--baseline " + baseline), 77U) << program;
  };
  for (const auto& [before, after] :
       std::map<std::string, std::string>{{"$CYCLES_O0", "$CYCLES_O2"},
                                          {"$CYCLES_O2", "$CYCLES_O0"},
                                          {"./caf\xe9", "./caf\xe9"}}) {
    check_leaks(before + " 7");
    std::filesystem::rename(scratch_ / "report.json", scratch_ / "baseline.json");
    expect_only_new_leak(after, "baseline.json");
  }
  // Version 0.1.0 saved this from the same program at -O1, and split its cycles in two findings.
  expect_only_new_leak("$CYCLES_O0", "$FIXTURES/version_1_baseline.json");
  expect_only_new_leak("$CYCLES_O2", "$FIXTURES/version_1_baseline.json");
}

TEST_F(LeakCheck, RendersAReportFromBeforeRetainedSizes) {
  const Outcome outcome = scratch_.shell(
      "$GCMALLOC render $FIXTURES/version_1_report.json --html page.html --pprof heap.gz");
  EXPECT_EQ(outcome.status, kLeakStatus);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("2,400 bytes in 100 blocks directly lost, holding 1,600"),
                    HasSubstr("held by the global registry in leaker")));
}

TEST_F(LeakCheck, PprofProfileHasEachTotalAndTheNames) {
  check_leaks("$LEAKER lose hold", "--pprof heap.gz");
  const std::string bytes = scratch_.shell("gzip -dc heap.gz").out;
  std::vector<std::string> strings;
  std::array<std::uint64_t, 6> sums{};
  for (protozero::pbf_reader profile{bytes}; profile.next();) {
    if (profile.tag() == 6) {
      strings.push_back(profile.get_string());
    } else if (profile.tag() == 2) {
      protozero::pbf_reader sample = profile.get_message();
      ASSERT_TRUE(sample.next(2));
      std::size_t index = 0;
      for (const std::uint64_t value : sample.get_packed_uint64()) sums.at(index++) += value;
    } else {
      profile.skip();
    }
  }
  const AllocationCount reachable = read_report().totals().reachable;
  EXPECT_THAT(sums, ElementsAre(4000, 200, reachable.bytes, reachable.blocks, 0, 0));
  EXPECT_THAT(strings,
              testing::IsSupersetOf({"", "lost_bytes", "reclaimed_blocks", "lose_nodes(int)"}));
}

// Serves `body` on loopback for requests of a debug file with `build_id`, and 404 for others.
class DebuginfodServer {
 public:
  DebuginfodServer(const std::string& build_id, const std::string& body) {
    auto* address = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    checked(bind(socket_.number(), address, size), "bind");
    checked(listen(socket_.number(), 8), "listen");
    checked(getsockname(socket_.number(), address, &size), "get the port");
    thread_ = std::jthread([=, this] {
      for (int client = 0; (client = accept(socket_.number(), nullptr, nullptr)) >= 0;
           close(client)) {
        std::string request;
        for (char byte = 0; !request.ends_with("\r\n\r\n") && read(client, &byte, 1) == 1;)
          request += byte;
        const bool is_known = request.contains("/buildid/" + build_id + "/debuginfo");
        const std::string response =
            std::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                        is_known ? "200 OK" : "404 Not Found", is_known ? body.size() : 0,
                        is_known ? body : "");
        send(client, response.data(), response.size(), MSG_NOSIGNAL);
      }
    });
  }
  DebuginfodServer(const DebuginfodServer&) = delete;
  DebuginfodServer& operator=(const DebuginfodServer&) = delete;
  ~DebuginfodServer() { shutdown(socket_.number(), SHUT_RDWR); }

  [[nodiscard]] int get_port() const { return ntohs(address_.sin_port); }

 private:
  Descriptor socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"};
  sockaddr_in address_{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  std::jthread thread_;
};

TEST_F(LeakCheck, FindsDebugFilesThroughDebuginfod) {
  ASSERT_EQ(scratch_.shell("objcopy --only-keep-debug $CYCLES_O2 symbols; strip -o app $CYCLES_O2")
                .status,
            0);
  EXPECT_THAT(check_leaks("./app 0").err, Not(HasSubstr("cycles.cpp")));
  const Report report = read_report();
  const Module& module =
      report.modules.at(*report.frames.at(report.leaks.at(0).stack.at(0)).module);
  const DebuginfodServer server{module.build_id, read_file(scratch_ / "symbols")};
  // The second program is gone by the time of the report.
  for (const char* command : {"./app 0", "sh -c './app 0; rm app'"}) {
    const Outcome outcome =
        scratch_.shell(std::format("rm -rf cache; no_proxy='*' DEBUGINFOD_CACHE_PATH=$PWD/cache "
                                   "DEBUGINFOD_URLS=http://127.0.0.1:{} $GCMALLOC leaks -- {}",
                                   server.get_port(), command));
    EXPECT_THAT(outcome.err, HasSubstr("cycles.cpp:41: error: 5 bytes"));
  }
}

}  // namespace
}  // namespace gcm::cli
