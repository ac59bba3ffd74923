// A heap of text, with no pointers in it, that is cut up and joined into new strings.
#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

char* join(std::string_view first, std::string_view second) {
  auto* text = static_cast<char*>(heap::allocate(first.size() + second.size() + 1));
  *std::ranges::copy(second, std::ranges::copy(first, text).out).out = '\0';
  return text;
}

Checksum run() {
  Random random;
  std::string corpus(64 * KiB, ' ');
  for (char& letter : corpus) letter = static_cast<char>(random.between(' ', '~'));
  const auto excerpt = [&] {
    const std::size_t size = random.skewed(8, 512);
    return std::string_view(corpus).substr(random.below(corpus.size() - size), size);
  };
  const auto strings = make_slots<char>(500'000);
  for (char*& text : strings) text = join(excerpt(), {});
  Checksum sum = 0;
  timed_units(100'000, 32, [&] {
    char*& slot = random.pick(strings);
    const std::string_view old_text = slot;
    char* line = join(old_text, excerpt());
    sum += std::hash<std::string_view>{}(line);
    discard(std::exchange(slot, join(old_text.substr(0, 4), excerpt())));
    discard(line);
  });
  for (const char* text : strings) sum += std::hash<std::string_view>{}(text);
  return sum;
}

const Registration strings({.name = "strings", .set = "wide", .run = run});

}  // namespace
}  // namespace bench
