#include "platform/linux/text.hpp"

#include <array>
#include <cstring>

namespace gcm::os {

bool for_each_line(int descriptor, FunctionRef<void(std::string_view)> visit) {
  std::array<char, 16 * kKiB> buffer;  // Longer than any line.
  std::size_t pending = 0;
  for (std::uint64_t offset = 0;;) {
    const long size =
        sys::pread(descriptor, buffer.data() + pending, buffer.size() - pending, offset);
    if (size <= 0) return size == 0 && pending == 0;
    offset += size;
    std::string_view text(buffer.data(), pending + size);
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
      visit(std::string_view(text.begin(), text.begin() + end));
      text.remove_prefix(end + 1);
    }
    pending = text.size();
    std::memmove(buffer.data(), text.begin(), pending);
  }
}

}  // namespace gcm::os
