// A request-serving cache. Each request makes temporaries, reads entries and may replace one.
#include <span>
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

struct Entry {
  Blob* key;
  Blob* value;
};

// The mean of an entry with its slot, key and value.
constexpr std::size_t kBytesPerEntry = 8 + sizeof(Entry) + 40 + 360;

Entry* create_entry(Random& random) {
  Blob* key = Blob::create(random.between(24, 56), random.next());
  return make<Entry>(key, Blob::create(random.skewed(64, KiB), random.next()));
}

Checksum evict(Entry* entry) {
  const Checksum sum = consume(entry->key) + consume(entry->value);
  discard(entry);
  return sum;
}

Checksum serve(std::span<Entry*> entries, Random& random) {
  Blob* temporaries = nullptr;
  for (int header = 0; header < 8; ++header) {
    temporaries = Blob::create(random.skewed(16, 256), random.next(), temporaries);
  }
  Checksum sum = 0;
  for (int lookup = 0; lookup < 2; ++lookup) {
    const Entry* entry = random.pick(entries);
    sum += entry->key->digest();
    temporaries = Blob::create(entry->value->size, entry->value->stamp, temporaries);
  }
  if (random.one_in(10)) {
    Entry* fresh = create_entry(random);
    sum += evict(std::exchange(random.pick(entries), fresh));
  }
  return sum + consume(temporaries);
}

template <std::size_t LiveBytes>
Checksum run() {
  Random random;
  const auto entries = make_slots<Entry>(LiveBytes / kBytesPerEntry);
  for (Entry*& entry : entries) entry = create_entry(random);
  Checksum sum = 0;
  // A request allocates about 1.5 KiB, so this goes through six times the live size.
  timed_units(LiveBytes / (2 * KiB), 8, [&] { sum += serve(entries, random); });
  for (const Entry* entry : entries) sum += entry->key->digest() + entry->value->digest();
  return sum;
}

const Registration small({.name = "cache-256m", .set = "core", .run = run<256 * MiB>});
const Registration large({.name = "cache-1g", .set = "core", .run = run<GiB>});
// To be run with and without GCMALLOC_OPTIONS=limit=1G.
const Registration limited({.name = "cache-700m", .set = "memory", .run = run<700 * MiB>});

}  // namespace
}  // namespace bench
