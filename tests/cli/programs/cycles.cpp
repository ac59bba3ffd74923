// Loses argv[1] reference cycles on each of four threads, and three other blocks. It is built at
// two optimisation levels. EDITED changes a caller's parameter type, and argv[2] adds a new leak.

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#ifdef EDITED
using Count = long;
#else
using Count = int;
#endif

struct Child;
struct Parent {
  std::shared_ptr<Child> child;
  std::map<std::string, std::vector<int>> index;
};
struct Child {
  std::shared_ptr<Parent> parent;
};

void* volatile sink;

[[gnu::noipa]] void* allocate_by_tail_call(std::size_t size) { return std::malloc(size); }

namespace {

void create_cycle() {
  const auto parent = std::make_shared<Parent>();
  parent->child = std::make_shared<Child>();
  parent->child->parent = parent;
  parent->index[std::string(40, 'k')].push_back(1);
}

struct Loader {
  static void copy_name() { sink = strdup("name"); }
};

}  // namespace

[[gnu::noipa]] void create_cycles(Count count) {
  for (Count index = 0; index < count; ++index) create_cycle();
}

int main(int argc, char** argv) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([argv] { create_cycles(std::stoi(argv[1])); });
  }
  Loader::copy_name();
  sink = allocate_by_tail_call(24);
  sink = new int[3];
  if (argc > 2) sink = std::malloc(77);
  sink = nullptr;
}
