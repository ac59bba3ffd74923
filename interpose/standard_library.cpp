// The standard containers call these where they would throw. libstdc++'s versions would bring its
// whole exception machinery into every process.

#include "platform/linux/log.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-std-namespace-modification)
namespace std {

void __throw_bad_alloc() { gcm::os::fatal("out of memory"); }
void __throw_bad_array_new_length() { gcm::os::fatal("an internal table is too long"); }
void __throw_length_error(const char* what) { gcm::os::fatal("internal error: %s", what); }
void __throw_logic_error(const char* what) { gcm::os::fatal("internal error: %s", what); }
void __throw_out_of_range_fmt(const char* what, ...) { gcm::os::fatal("internal error: %s", what); }
void __throw_system_error(int code) { gcm::os::fatal("internal error %d", code); }

}  // namespace std
// NOLINTEND(bugprone-reserved-identifier, bugprone-std-namespace-modification)
