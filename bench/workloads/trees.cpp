// Small short-lived nodes beside a long-lived tree of two million.
#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

struct Node {
  Node* left;
  Node* right;
  std::uint64_t value;
};

Node* build(std::size_t depth, std::uint64_t value) {
  if (depth == 0) return make<Node>(nullptr, nullptr, value);
  return make<Node>(build(depth - 1, value * 2), build(depth - 1, (value * 2) + 1), value);
}

Checksum total(const Node* node) {
  return node == nullptr ? 0 : node->value + total(node->left) + total(node->right);
}

void destroy(Node* node) {
  if (node == nullptr) return;
  destroy(node->left);
  destroy(node->right);
  heap::free(node);
}

Checksum run() {
  const Node* long_lived = build(20, 1);
  Random random;
  Checksum sum = 0;
  timed_units(200'000, 1, [&] {
    Node* tree = build(random.between(4, 11), random.next());
    sum += total(tree);
    if (freeing) destroy(tree);
  });
  return sum + total(long_lived);
}

const Registration trees({.name = "trees", .set = "core", .run = run});

}  // namespace
}  // namespace bench
