// Gives the address space of free pages back when the program needs it. Purging alone leaves it
// counted against RLIMIT_AS, RLIMIT_DATA, RLIMIT_MEMLOCK and the kernel's commit limit. Any thread.
#pragma once

#include <cstddef>

#include "runtime/program_calls.hpp"

namespace gcm {

// Unmaps the longer runs of free pages, between cycles. Returns whether there were any.
bool release_address_space(Runtime& runtime);

// glibc unmaps such a block, and its own mappings, such as threads' stacks, may need the space.
void after_large_free(Runtime& runtime, std::size_t block_size);

// The kernel refuses to duplicate a mapping that exceeds RAM and swap.
void release_address_space_before_fork(Runtime& runtime);

// mlockall and munlockall. `flags` is zero for the latter.
long change_memory_lock(Runtime& runtime, int flags, ProgramCall call);

}  // namespace gcm
