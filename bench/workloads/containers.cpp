// Standard containers and strings on operator new and delete.
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class Other>
  explicit(false) Allocator(const Allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(heap::operator_new(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) {
    if (freeing) heap::operator_delete(static_cast<void*>(block), count * sizeof(T));
  }
  bool operator==(const Allocator&) const = default;
};

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;
using Numbers = std::vector<std::uint32_t, Allocator<std::uint32_t>>;
using Groups =
    std::map<std::size_t, Numbers, std::less<>, Allocator<std::pair<const std::size_t, Numbers>>>;
using Names = std::unordered_map<std::size_t, String, std::hash<std::size_t>, std::equal_to<>,
                                 Allocator<std::pair<const std::size_t, String>>>;

constexpr std::size_t kNames = 200'000;

String random_name(Random& random) {
  const auto letter = static_cast<char>('a' + random.below(26));
  String name(random.skewed(16, 128), letter);
  return name;
}

Checksum group_numbers(Random& random) {
  Groups groups;
  for (int count = 0; count < 48; ++count) groups[random.below(16)].push_back(random.next());
  Checksum sum = 0;
  for (const auto& [key, numbers] : groups) sum += key + numbers.back();
  return sum;
}

Checksum run() {
  Random random;
  Names names;
  for (std::size_t key = 0; key < kNames; ++key) names.emplace(key, random_name(random));
  Checksum sum = 0;
  timed_units(250'000, 1, [&] {
    sum += group_numbers(random);
    const std::size_t key = random.below(kNames);
    sum += std::hash<std::string_view>{}(names.extract(key).mapped());
    names.emplace(key, random_name(random));
  });
  for (const auto& [key, name] : names) sum += std::hash<std::string_view>{}(name);
  return sum;
}

const Registration containers({.name = "containers", .set = "wide", .run = run});

}  // namespace
}  // namespace bench
