#include "commands/subcommands.hpp"
#include "watch/process_client.hpp"

namespace gcm::cli {

void add_report(CLI::App& parent, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand("report", "Report a running process; exit 23 on leaks");
  add_process_argument(app, invocation.process);
  add_report_flags(app, invocation.report_flags);
  app.callback([&] {
    check_files(invocation.report_flags);
    auto report = ProcessClient{invocation.process}.request_report();
    if (!report) throw Error("process {} ended before it replied", invocation.process);
    invocation.status = publish(std::move(*report), invocation.report_flags, stdout);
  });
}

}  // namespace gcm::cli
