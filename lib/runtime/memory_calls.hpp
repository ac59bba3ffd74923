// The program's calls that map, protect, advise or lock memory. Any thread.
#pragma once

#include <optional>

#include "base/range.hpp"
#include "runtime/program_calls.hpp"

namespace gcm {

// Makes `call` and returns its result, if system call `number` is one of these.
std::optional<long> intercept_memory_call(long number, const CallArguments& arguments,
                                          ProgramCall call);

// The hint to pass to mmap in place of `hint`. The heap's tables cannot grow around a mapping.
Address filter_mapping_hint(Address hint, std::size_t size, int flags);

// Before whole pages of a large block are freed. glibc unmaps them, so programs need not undo
// their protection or advice. False if the pages are not fit for reuse, as after mseal.
[[nodiscard]] bool reset_page_attributes(Runtime& runtime, Range pages);

}  // namespace gcm
