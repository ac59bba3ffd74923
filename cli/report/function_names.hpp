// Shorter forms of demangled C++ names.
#pragma once

#include <string>
#include <string_view>

namespace gcm::cli {

// For display: without the return type and the standard library's default template arguments, and
// with std::string under that name. If it is still long, nested arguments become "...".
std::string shorten_name(std::string_view function);

// For comparison: the qualified name without its return type, template arguments, parameters and
// the suffixes that the optimiser adds. "ns::Cache::put" for "void ns::Cache<int>::put(int&)
// const".
std::string get_base_name(std::string_view function);

}  // namespace gcm::cli
