// What the JSON writer and reader must agree on. Names are in the order of their enumerators.
#pragma once

#include <array>
#include <string_view>

namespace gcm::cli {

inline constexpr unsigned kJsonVersion = 1;
inline constexpr auto kReportKindNames =
    std::to_array<std::string_view>({"leaks", "reclaimed", "hidden", "sites"});
inline constexpr auto kLeakStatusNames =
    std::to_array<std::string_view>({"reported", "suppressed", "baseline"});
inline constexpr auto kRootKindNames =
    std::to_array<std::string_view>({"global", "stack", "registers", "mapping"});

}  // namespace gcm::cli
