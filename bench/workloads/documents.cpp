// Documents of mixed-size fields, whose text and field arrays grow by realloc.
#include <span>
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

struct Document {
  Blob** fields;
  std::size_t count;
  std::size_t capacity;

  void append(Blob* field) {
    if (count == capacity) {
      capacity += (capacity / 2) + 2;
      fields = static_cast<Blob**>(
          heap::reallocate(static_cast<void*>(fields), capacity * sizeof(Blob*)));
    }
    fields[count++] = field;
  }
};

Blob* parse_field(Random& random) {
  Blob* field = Blob::create(random.skewed(16, 256), random.next());
  while (random.one_in(4)) field = Blob::grow(field, random.skewed(16, 2 * KiB));
  return field;
}

Document* parse(Random& random) {
  auto* document = make<Document>();
  for (std::size_t left = random.skewed(4, 128); left > 0; --left) {
    document->append(parse_field(random));
  }
  return document;
}

Checksum close(Document* document) {
  Checksum sum = 0;
  for (Blob* field : std::span(document->fields, document->count)) sum += consume(field);
  discard(static_cast<void*>(document->fields));
  discard(document);
  return sum;
}

Checksum run() {
  Random random;
  const auto kept = make_slots<Document>(4000);
  for (Document*& document : kept) document = parse(random);
  Checksum sum = 0;
  timed_units(250'000, 1, [&] {
    Document* document = parse(random);
    if (random.one_in(8)) std::swap(document, random.pick(kept));
    sum += close(document);
  });
  for (Document* document : kept) sum += close(document);
  return sum;
}

const Registration documents({.name = "documents", .set = "core", .run = run});

}  // namespace
}  // namespace bench
