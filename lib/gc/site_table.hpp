#pragma once

#include <bit>
#include <cstdint>

#include "heap/metadata_allocator.hpp"
#include "heap/page_map.hpp"

namespace gcm {

enum class SiteState : std::uint8_t {
  kUnconfirmed,    // Its lost blocks are quarantined.
  kConfirmedLeak,  // They are reclaimed.
  kExempt,         // They are quarantined for good: it hides pointers, or its library is kept.
};

struct BlockCount {
  std::size_t bytes = 0;
  std::size_t blocks = 0;

  void operator+=(const BlockCount& other) {
    bytes += other.bytes;
    blocks += other.blocks;
  }
};

// A call site and a size class that has lost blocks. Large blocks have a class for each power of
// two.
struct Site {
  using Key = std::uint64_t;

  static Key make_key(SiteTag tag, PageEntry span, std::size_t block_size) {
    const Key size_class =
        span.is_large() ? kClassCount + std::bit_width(block_size) : span.size_class;
    return size_class << 32 | (tag & kSiteBits);
  }

  [[nodiscard]] SiteTag tag() const { return static_cast<SiteTag>(key); }
  [[nodiscard]] bool is_large() const { return key >> 32 >= kClassCount; }

  Key key = 0;  // Zero in an unused entry.
  SiteState state = SiteState::kUnconfirmed;
  BlockCount newly_lost{};  // In the cycle that is running.
  BlockCount still_lost{};  // Likewise, and quarantined before.
  BlockCount quarantined{};
  BlockCount releasing{};  // Left to the sweep of the cycle that is running.
  BlockCount released{};
  std::size_t held_bytes = 0;      // Of other unreachable blocks, which `quarantined` point to.
  std::size_t deferred_bytes = 0;  // Newly lost in a cycle whose sweep was cancelled.

  // The cycles in which it lost more blocks.
  std::size_t growth_count = 0;
  std::size_t first_growth = 0;
  std::size_t last_growth = 0;
};

// A hash table with open addressing, since the quarantine looks up every unreachable block.
class SiteTable {
 public:
  // The reference lasts until the next call.
  Site& find_or_add(Site::Key key) {
    if (!entries_.empty()) [[likely]] {
      if (Site& site = entries_[get_home(key)]; site.key == key) [[likely]] {
        return site;
      }
    }
    return find_or_add_slow_path(key);
  }

  template <typename Visitor>
  void for_each(const Visitor& visit) {
    for (Site& site : entries_) {
      if (site.key != 0) visit(site);
    }
  }

 private:
  [[nodiscard]] std::size_t get_home(Site::Key key) const {
    return key * 0x9e37'79b9'7f4a'7c15 >> shift_;
  }
  Site& find_entry(Site::Key key);
  Site& find_or_add_slow_path(Site::Key key);

  Vector<Site> entries_;
  unsigned shift_ = 0;
  std::size_t count_ = 0;
};

}  // namespace gcm
