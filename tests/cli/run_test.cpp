// Drives a copy of the command, installed beside a library that only marks its presence.

#include <elf.h>

#include <csignal>

#include "runtime/options.hpp"
#include "support.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

namespace fs = std::filesystem;

class Run : public testing::Test {
 protected:
  Run() : library_(install("prefix")) {}

  fs::path install(const fs::path& prefix) {
    const fs::path bin = scratch_ / prefix / "bin";
    const fs::path lib = bin / built("LIBDIR").lexically_relative(built("BINDIR"));
    fs::create_directories(bin);
    fs::create_directories(lib);
    fs::copy(built("GCMALLOC"), bin / "gcmalloc");
    fs::copy(built("PLUGIN_A"), lib / "libgcmalloc.so");
    return fs::canonical(lib / "libgcmalloc.so");
  }

  Outcome run(std::string_view arguments, std::string_view variables = "") {
    return scratch_.shell(
        std::format("exec env {} prefix/bin/gcmalloc run {}", variables, arguments));
  }

  void expect_refusal(std::string_view arguments, int status, const std::string& message) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }

  Scratch scratch_;
  fs::path library_;
};

TEST_F(Run, PreloadsTheLibraryOfItsOwnPrefix) {
  fs::create_symlink(scratch_ / "prefix/bin/gcmalloc", scratch_ / "link");
  EXPECT_THAT(scratch_.shell("./link run -- cat /proc/self/maps").out, HasSubstr(library_));
}

TEST_F(Run, FindsTheLibraryInABuildTree) {
  fs::create_directory(scratch_ / "prefix/interpose");
  fs::rename(library_, scratch_ / "prefix/interpose/libgcmalloc.so");
  EXPECT_THAT(run("-- printenv LD_PRELOAD").out, HasSubstr("prefix/interpose/libgcmalloc.so"));
}

TEST_F(Run, NamesAMissingLibrary) {
  fs::remove(library_);
  expect_refusal("-- true", 2, "cannot find " + library_.native());
}

TEST_F(Run, RefusesAPrefixThatLdPreloadWouldSplit) {
  for (const char* prefix : {"my tools", "a:b"}) {
    install(prefix);
    const Outcome outcome = scratch_.shell(std::format("'{}/bin/gcmalloc' run -- true", prefix));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("a space or a colon"));
  }
}

TEST_F(Run, PassesOnStreamsStatusAndSignals) {
  scratch_.write("input", "hello");
  const Outcome outcome = run("-- sh -c 'cat; echo oops >&2; exit 7' <input");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "hello");
  EXPECT_EQ(outcome.err, "oops\n");
  EXPECT_EQ(run("-- sh -c 'kill -TERM $$'").status, -SIGTERM);
}

TEST_F(Run, LeavesTheCommandsArgumentsAlone) {
  for (const std::string separator : {"-- ", "", "--verify=1 "}) {
    EXPECT_EQ(run(separator + "printf '%s|' '[a,b]' '' --growth=1 -h ++ diff -- run").out,
              "[a,b]||--growth=1|-h|++|diff|--|run|");
  }
}

TEST_F(Run, KeepsInheritedVariables) {
  const std::string other = built("PLUGIN_B");
  EXPECT_EQ(run("--growth 20 --keep=libb --keep libc --keep-builtin=0 -- printenv LD_PRELOAD "
                "GCMALLOC_OPTIONS",
                std::format("LD_PRELOAD={} GCMALLOC_OPTIONS=growth=10:verify=1:keep=liba", other))
                .out,
            std::format("{}:{}\ngrowth=20:verify=1:keep=liba,libb,libc:keep_builtin=0\n",
                        library_.native(), other));
}

TEST_F(Run, MakesOutputPathsAbsolute) {
  EXPECT_EQ(run("'--stats=my %p.json' -- printenv GCMALLOC_OPTIONS").out,
            std::format("stats={}\n", (scratch_ / "my %p.json").native()));
}

TEST_F(Run, RefusesBadSettings) {
  expect_refusal("--reserve=lots -- true", 2, "\"reserve=lots\": expected a whole number");
  expect_refusal("--grwoth=5 -- true", 2, "unknown flag --grwoth=5");
  expect_refusal("--stats=12:30.json -- true", 2, "cannot contain ':'");
  expect_refusal("--stats=missing/s.json -- true", 2, "its directory does not exist");
  expect_refusal("--", 2, "no command");
  EXPECT_THAT(run("-- true", "GCMALLOC_OPTIONS=colour=1").err,
              HasSubstr("GCMALLOC_OPTIONS: \"colour=1\": unknown key"));
}

TEST_F(Run, HelpListsEveryOption) {
  const Outcome outcome = run("--help");
  EXPECT_EQ(outcome.status, 0);
  for (const OptionSpec& spec : option_table()) {
    EXPECT_THAT(outcome.out, AllOf(HasSubstr(std::format("--{}", spec.name)),
                                   HasSubstr(std::string{spec.help})));
  }
}

TEST_F(Run, FailsAsAShellDoes) {
  scratch_.write("data", "");
  scratch_.write_script("orphan", "#!/no/such/interpreter\n");
  scratch_.write_script("windows", "#!/bin/sh\r\n");
  scratch_.write_script("loop", "#!./loop\n");
  expect_refusal("-- no-such-command", 127, "command not found");
  expect_refusal("-- ./orphan", 127, "bad interpreter /no/such/interpreter");
  expect_refusal("-- ./data", 126, "Permission denied");
  expect_refusal("-- ./prefix", 126, "Is a directory");
  expect_refusal("-- ./windows", 126, "carriage return");
  expect_refusal("-- ./loop", 126, "too many levels");
}

TEST_F(Run, RunsScripts) {
  scratch_.write_script("with", "#! /usr/bin/env sh\nexit 3");
  scratch_.write_script("without", "exit 4");
  EXPECT_EQ(run("-- ./with").status, 3);
  EXPECT_EQ(run("-- ./without").status, 4);
}

TEST_F(Run, RefusesStaticProgramsAlsoAsInterpreters) {
  fs::copy(built("STATIC_PROGRAM"), scratch_ / "static");
  scratch_.write_script("direct", "#!./static -x\n");
  scratch_.write_script("through-env", "#!/usr/bin/env ./static\n");
  expect_refusal("-- ./static", 126, "cannot preload into ./static: it is statically linked");
  expect_refusal("-- ./direct", 126, "the interpreter of ./direct: it is statically linked");
  expect_refusal("-- ./through-env", 126, "statically linked");
  EXPECT_EQ(run("-- /lib64/ld-linux-x86-64.so.2 /bin/true").status, 0);
}

TEST_F(Run, RefusesSanitizersThatReplaceMalloc) {
  scratch_.write_script("empty.c", "int main(void) { return 0; }\n");
  const auto build_with = [&](std::string_view flags) {
    ASSERT_EQ(scratch_.shell(std::format("${{CC:-gcc}} {} empty.c -o built", flags)).status, 0);
  };
  build_with("-fsanitize=address -static-libasan");
  expect_refusal("-- ./built", 126, "./built: it is built with AddressSanitizer");
  build_with("-fsanitize=thread -s");
  expect_refusal("-- ./built", 126, "./built: it is built with ThreadSanitizer");
  build_with("-fsanitize=undefined -static-libubsan");
  EXPECT_EQ(run("-- ./built").status, 0);
}

TEST_F(Run, RefusesPrivilegedAnd32BitPrograms) {
  std::string image = read_file("/bin/true");
  scratch_.write_script("setuid", image);
  fs::permissions(scratch_ / "setuid", fs::perms::set_uid, fs::perm_options::add);
  scratch_.write_script("setgid", image);
  fs::permissions(scratch_ / "setgid", fs::perms::set_gid | fs::perms::group_exec,
                  fs::perm_options::add);
  image[EI_CLASS] = ELFCLASS32;
  scratch_.write_script("old", image);
  expect_refusal("-- ./setuid", 126, "it is setuid");
  expect_refusal("-- ./setgid", 126, "it is setgid");
  expect_refusal("-- ./old", 126, "32-bit");
}

}  // namespace
}  // namespace gcm::cli
