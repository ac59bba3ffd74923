// Runs gcmalloc-memcheck where valgrind would run.

#include <csignal>
#include <pugixml.hpp>

#include "support.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

class Memcheck : public testing::Test {
 protected:
  Outcome run_memcheck(std::string_view arguments) {
    return scratch_.shell(std::format("exec $MEMCHECK {}", arguments));
  }

  Scratch scratch_;
};

TEST_F(Memcheck, WritesValgrindsText) {
  const Outcome outcome = run_memcheck(
      "--tool=memcheck --track-origins=yes --leak-check=full --num-callers=3 --error-exitcode=9 "
      "$LEAKER lose");
  EXPECT_EQ(outcome.status, 9);
  for (const char* pattern :
       {"^==[0-9]+== gcmalloc-memcheck .*It finds leaks only",
        "== 4,000 \\(2,400 direct, 1,600 indirect\\) bytes in 100 blocks are definitely lost in "
        "loss record [0-9]+ of [0-9]+\n"
        "==[0-9]+==    at 0x0: operator new[^\n]*\n"
        "==[0-9]+==    by 0x[0-9A-F]+: new_node\\(Node\\*\\) \\(leaker.cpp:[0-9]+\\)\n"
        "==[0-9]+==    by [^\n]*lose_nodes[^\n]*\n==[0-9]+== \n",
        "==    indirectly lost: 1,600 bytes in 100 blocks\n",
        "== ERROR SUMMARY: 1 errors from 1 contexts \\(suppressed: 0 from 0\\)\n$"}) {
    EXPECT_THAT(outcome.err, testing::ContainsRegex(pattern));
  }
}

TEST_F(Memcheck, ExitStatusFollowsTheKindsAndTheCommand) {
  scratch_.write("all.supp", "{\nx\nMemcheck:Leak\n...\nfun:main\n}\n");
  for (const auto& [arguments, status] : std::initializer_list<std::pair<const char*, int>>{
           {"--leak-check=summary $LEAKER lose", 0},
           {"--errors-for-leak-kinds=none $LEAKER lose exit-7", 7},
           {"$LEAKER hold", 0},
           {"--errors-for-leak-kinds=all $LEAKER hold", 9},
           {"--errors-for-leak-kinds=all $LEAKER print", 0},
           {"--errors-for-leak-kinds=all --run-libc-freeres=no $LEAKER print", 9},
           {"--errors-for-leak-kinds=all --suppressions=all.supp $LEAKER hold lose", 0},
           {"$LEAKER lose-in-child", 9},
           {"--child-silent-after-fork=yes $LEAKER lose-in-child", 0},
           {"$LEAKER run-leaker", 0},
           {"--trace-children=yes $LEAKER run-leaker", 9},
           {"$LEAKER exec", 2},
           {"$OWN_MALLOC", 2},
           {"$LEAKER abort", -SIGABRT},
           {"--tool=helgrind true", 2},
           {"--show-leak-kinds=some true", 2},
           {"--xml=yes true", 2},
           {"--log-file=%z true", 2},
           {"--no-such-flag true", 2}}) {
    const Outcome outcome =
        run_memcheck(std::format("-q --leak-check=full --error-exitcode=9 {}", arguments));
    EXPECT_EQ(outcome.status, status) << arguments << '\n' << outcome.err;
  }
}

TEST_F(Memcheck, WritesALogForEachProcess) {
  const Outcome outcome = scratch_.shell(
      "NAME=run $MEMCHECK -q --leak-check=yes --log-file=%q{NAME}.%p.log $LEAKER lose-in-child;"
      "ls run.*.log | wc -l; cat run.*.log | grep -c 'definitely lost'");
  EXPECT_EQ(outcome.out, "2\n1\n");
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Memcheck, WritesValgrindsXmlWithNamesAsText) {
  std::ignore =
      scratch_.shell("cp $LEAKER 'a<&\x01'; $MEMCHECK --xml=yes --xml-file=out.xml ./a* lose");
  pugi::xml_document document;
  ASSERT_TRUE(document.load_file((scratch_ / "out.xml").c_str()));
  const auto get_text = [&](const char* path) {
    return std::string{document.child("valgrindoutput").first_element_by_path(path).child_value()};
  };
  EXPECT_EQ(get_text("protocolversion"), "4");
  EXPECT_EQ(get_text("args/argv/exe"), "./a<&\\u{1}");
  EXPECT_EQ(get_text("error/kind"), "Leak_DefinitelyLost");
  EXPECT_EQ(get_text("error/xwhat/leakedbytes"), "4000");
  EXPECT_EQ(get_text("error/stack/frame/file"), "leaker.cpp");
}

TEST_F(Memcheck, CTestCountsOneLeakInTwoTests) {
  scratch_.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(sample NONE)
    include(CTest)
    add_test(NAME leaks COMMAND $ENV{LEAKER} lose)
    add_test(NAME clean COMMAND $ENV{LEAKER} print))");
  const Outcome outcome = scratch_.shell(
      "cmake -B build -DMEMORYCHECK_TYPE=Valgrind -DMEMORYCHECK_COMMAND=$MEMCHECK >/dev/null && "
      "ctest --test-dir build -T memcheck");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("\nMemory Leak - 1\n"), Not(HasSubstr("Potential"))));
}

}  // namespace
}  // namespace gcm::cli
