#pragma once

#include <format>
#include <string>

#include "profiler/protocol.hpp"
#include "support/error.hpp"
#include "symbols/snapshot.hpp"

namespace gcm::cli {

using leaks::MessageType;

struct Message {
  pid_t sender = 0;
  MessageType type = MessageType::kFailure;
  std::string body;

  // Throws if the message is a failure or is malformed.
  [[nodiscard]] Snapshot get_snapshot() const {
    const std::string source = std::format("process {}", sender);
    if (type == MessageType::kFailure) throw Error("{} cannot report: {}", source, body);
    return parse_snapshot(body, source);
  }

  [[nodiscard]] ReportKind get_report_kind() const {
    if (type == MessageType::kReclaimed) return ReportKind::kReclaimed;
    if (type == MessageType::kSites) return ReportKind::kSites;
    return type == MessageType::kHidden ? ReportKind::kHidden : ReportKind::kLeaks;
  }
};

}  // namespace gcm::cli
