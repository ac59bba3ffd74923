// Checks what the collector assumes of glibc and cannot derive. Each test returns null if it
// passes, and otherwise the reason why reclaiming would be unsafe or visible.
#pragma once

namespace gcm::os {

const char* test_pointer_mangling();

// Whether the suspend handler can restart libc's calls. These take another path once the process
// has threads, so call it on a new thread that nothing can cancel yet.
const char* test_call_restart();

}  // namespace gcm::os
