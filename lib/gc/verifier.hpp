#pragma once

#include "gc/marker.hpp"
#include "references/reference_processor.hpp"
#include "roots/roots.hpp"

namespace gcm {

// The checks of `verify=1`. They share no loop with the marker, and abort if an invariant is
// broken. With the world stopped, or in a snapshot.
class Verifier {
 public:
  Verifier(const Heap& heap, Roots& roots, ReferenceProcessor& references, const Marker& marker)
      : heap_(heap), roots_(roots), references_(references), marker_(marker) {}

  // Checks the heap's tables. Sweeping has finished.
  void verify_heap() const;

  // Reads all roots again, byte by byte. A snapshot cannot, so this is a step of its own.
  void collect_roots();
  // Shows that every block that plain pointers lead to from those roots is marked.
  void verify_marks();

 private:
  struct Edge {
    Address target;
    Address slot;
  };

  void verify_span(PageEntry entry) const;
  void add_edges(Range copy, Address origin);
  void scan_block(const Block& block);

  const Heap& heap_;
  Roots& roots_;
  ReferenceProcessor& references_;
  const Marker& marker_;
  Vector<Edge> edges_;
};

}  // namespace gcm
