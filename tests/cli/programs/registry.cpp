// A library with two static objects. Their destructors lose 100 blocks and free one.

#include <cstdint>
#include <cstdlib>
#include <vector>

namespace {

// No pointer leads to the block, so it is lost until the destructor has run.
struct HiddenBuffer {
  HiddenBuffer() = default;
  HiddenBuffer(const HiddenBuffer&) = delete;
  HiddenBuffer& operator=(const HiddenBuffer&) = delete;
  ~HiddenBuffer() { std::free(reinterpret_cast<void*>(~complement)); }

  std::uintptr_t complement = ~reinterpret_cast<std::uintptr_t>(std::malloc(1000));
};

HiddenBuffer hidden_buffer;
std::vector<int*> registry;

}  // namespace

extern "C" void register_values() {
  for (int index = 0; index < 100; ++index) registry.push_back(new int(index));
}
