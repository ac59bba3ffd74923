#include "watch/memcheck.hpp"

#include <memory>

#include "commands/subcommands.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// Flags that do not bear on leaks, so that an existing valgrind command line works unchanged.
constexpr std::string_view kIgnoredValgrindFlags =
    "alignment default-suppressions demangle error-limit error-markers exit-on-first-error "
    "expensive-definedness-checks fair-sched free-fill freelist-big-blocks freelist-vol "
    "fullpath-after ignore-ranges keep-debuginfo keep-stacktraces leak-check-heuristics "
    "leak-resolution main-stacksize malloc-fill max-stackframe max-threads partial-loads-ok "
    "read-inline-info read-var-info redzone-size run-cxx-freeres show-below-main "
    "show-mismatched-frees sigill-diagnostics sim-hints smc-check soname-synonyms time-stamp "
    "track-fds track-origins undef-value-errors vgdb vgdb-error workaround-gcc296-bugs "
    "xml-user-comment";

using ValueHandler = std::function<void(const std::string&)>;

// Values are handled in the order of the command line, so a later flag overrides an earlier one.
CLI::Option* add_valgrind_flag(CLI::App& app, const std::string& name, const std::string& syntax,
                               const char* help, const ValueHandler& handle) {
  return app.add_option_function<std::string>(name, handle, help)
      ->option_text(syntax)
      ->trigger_on_parse();
}

void add_choice_flag(CLI::App& app, const std::string& name, const std::string& choices,
                     const char* help, const ValueHandler& handle) {
  add_valgrind_flag(app, name, choices, help, [=](const std::string& value) {
    if (!std::ranges::contains(split(choices, '|'), value)) {
      throw Error("{}={}: expected {}", name, value, choices);
    }
    handle(value);
  });
}

void add_yes_no_flag(CLI::App& app, const std::string& name, const char* help, bool& flag) {
  add_choice_flag(app, name, "yes|no", help, [&](const auto& value) { flag = value == "yes"; });
}

void add_kinds_flag(CLI::App& app, const std::string& name, const char* help, LeakKinds& kinds) {
  add_valgrind_flag(app, name, "KINDS", help, [name, &kinds](const std::string& value) {
    const auto parsed = parse_leak_kinds(value);
    if (!parsed) throw Error("{}={}: expected {}", name, value, kLeakKindsSyntax);
    kinds = *parsed;
  });
}

template <typename Number>
void add_number_flag(CLI::App& app, const char* name, const char* help, Number& number, int min,
                     int max) {
  app.add_option(name, number, help)
      ->check(CLI::Range(min, max))
      ->option_text("NUMBER")
      ->take_last();
}

void add_leak_flags(CLI::App& app, MemcheckStyle& style) {
  add_choice_flag(app, "--leak-check", "no|summary|yes|full",
                  "With yes or full, show each leak and count it as an error [summary]",
                  [&](const std::string& value) {
                    style.leak_check =
                        value == "summary" ? LeakCheckLevel::kSummary : LeakCheckLevel::kFull;
                    if (value == "no") style.leak_check = LeakCheckLevel::kNo;
                  });
  add_kinds_flag(app, "--show-leak-kinds", "The kinds to show [definite,possible]",
                 style.show_leak_kinds);
  add_kinds_flag(app, "--errors-for-leak-kinds", "The kinds that are errors [definite,possible]",
                 style.errors_for_leak_kinds);
  add_choice_flag(app, "--show-reachable", "yes|no", "With yes, show all kinds",
                  [&](const std::string& value) {
                    if (value == "yes") style.show_leak_kinds.set();
                    style.show_leak_kinds[kReachable] = value == "yes";
                  });
  add_choice_flag(app, "--show-possibly-lost", "yes|no", "No block is possibly lost here",
                  [&](const auto& value) { style.show_leak_kinds[kPossible] = value == "yes"; });
  add_choice_flag(app, "--gen-suppressions", "no|yes|all", "Print a suppression after each leak",
                  [&](const std::string& value) { style.gen_suppressions = value != "no"; });
  add_number_flag(app, "--num-callers", "Frames to show of each stack [12]", style.num_callers, 1,
                  500);
  app.add_flag_callback("-q,--quiet", [&] { style.quiet = true; }, "Print only the leaks");
  app.add_flag_callback(
      "-s,-v,--verbose", [&] { style.show_error_list = true; }, "List the unused suppressions");
  add_yes_no_flag(app, "--show-error-list", "The same", style.show_error_list);
}

void add_process_flags(CLI::App& app, MemcheckFlags& flags) {
  add_choice_flag(app, "--tool", "memcheck", "The only tool", [](const std::string&) {});
  add_number_flag(app, "--error-exitcode",
                  "The exit status if there are errors; 0 keeps the command's",
                  flags.error_exitcode, 0, 255);
  add_valgrind_flag(app, "--suppressions", "FILE", "Ignore the leaks that match; may be repeated",
                    [&](const std::string& file) { flags.suppressions.emplace_back(file); });
  add_yes_no_flag(app, "--trace-children", "Report the programs that exec starts [no]",
                  flags.trace_children);
  add_yes_no_flag(app, "--child-silent-after-fork", "Leave out forked children [no]",
                  flags.child_silent_after_fork);
  add_yes_no_flag(app, "--run-libc-freeres", "Free the C and C++ libraries' own blocks [yes]",
                  flags.run_libc_freeres);
  add_valgrind_flag(app, "--log-file", "FILE",
                    "Write here; %p is the process id, %q{NAME} a variable",
                    [&](const std::string& pattern) { flags.log_file = pattern; });
  add_number_flag(app, "--log-fd", "Write to this descriptor [2]", flags.log_fd, 0, INT_MAX);
  add_yes_no_flag(app, "--xml", "Write XML, to one of the next two [no]", flags.xml);
  add_valgrind_flag(app, "--xml-file", "FILE", "As --log-file",
                    [&](const std::string& pattern) { flags.xml_file = pattern; });
  add_number_flag(app, "--xml-fd", "As --log-fd", flags.xml_fd, 0, INT_MAX);
}

}  // namespace

void add_memcheck(CLI::App& parent, Invocation& invocation) {
  CLI::App& app =
      *parent.add_subcommand("memcheck", "Find leaks, with valgrind's flags and output");
  app.footer(
      "Also installed as gcmalloc-memcheck [OPTIONS] COMMAND [ARGUMENT...]\n"
      "It finds leaks only. Valgrind's flags for other errors are accepted and have no effect.");
  app.set_version_flag("--version", "gcmalloc-memcheck " GCMALLOC_VERSION);
  const auto flags = std::make_shared<MemcheckFlags>();
  add_leak_flags(app, flags->style);
  add_process_flags(app, *flags);
  // They may have an empty value, so they must not take the next argument as one.
  for (const std::string_view name : split(kIgnoredValgrindFlags, ' ')) {
    app.add_flag(std::format("--{}", name))->group("");
  }
  app.prefix_command()->callback(
      [&, flags] { invocation.status = run_memcheck(get_command(app, invocation), *flags); });
}

}  // namespace gcm::cli
