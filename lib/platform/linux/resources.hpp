// What the machine and the control group allow this process.
#pragma once

#include <cstddef>
#include <optional>

namespace gcm::os {

// By affinity and by CPU quota. At least one.
unsigned get_available_cpu_count();

// The tightest limit of the control group and its ancestors, in version 1 or 2.
std::optional<std::size_t> memory_limit();

// The least that the anonymous memory of any of those groups is below its limit.
std::optional<std::size_t> get_memory_headroom();

std::size_t get_ram_and_swap_bytes();

// Whether untouched mappings count: under RLIMIT_AS, RLIMIT_DATA or strict overcommit.
bool is_address_space_limited();

}  // namespace gcm::os
