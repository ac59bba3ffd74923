// A graph whose edges and labels change all over, so that every page is dirty in every cycle.
#include <array>
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

struct Vertex {
  std::array<Vertex*, 4> edges;
  Blob* label;
};

Blob* create_label(Random& random) { return Blob::create(random.skewed(32, 512), random.next()); }

Checksum run() {
  Random random;
  const auto vertices = make_slots<Vertex>(400'000);
  for (Vertex*& vertex : vertices) vertex = make<Vertex>();
  for (Vertex* vertex : vertices) {
    for (Vertex*& edge : vertex->edges) edge = random.pick(vertices);
    vertex->label = create_label(random);
  }
  Checksum sum = 0;
  timed_units(100'000, 32, [&] {
    Vertex* vertex = random.pick(vertices);
    Vertex*& neighbour = vertex->edges[random.below(vertex->edges.size())];
    // An old label moves, perhaps into a vertex that the marker has already scanned.
    sum += consume(
        std::exchange(vertex->label, std::exchange(neighbour->label, create_label(random))));
    neighbour = random.pick(vertices);
  });
  for (const Vertex* vertex : vertices) sum += digest(vertex->label);
  return sum;
}

const Registration graph({.name = "graph", .set = "wide", .run = run});

}  // namespace
}  // namespace bench
