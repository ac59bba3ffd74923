// A list that is linked by offsets, as with boost::interprocess::offset_ptr, from a site that
// leaks.
#include "case.h"

constexpr size_t LENGTH = 20'000;

struct node {
  intptr_t next;
  size_t id;
};

static struct node* volatile head;

OPAQUE void push_node(size_t id) {
  allocate_filled(BLOCK);
  struct node* node = allocate_filled(BLOCK);
  *node = (struct node){.next = head ? (char*)head - (char*)node : 0, .id = id};
  head = node;
}

int main() {
  leak_bytes(32 * MIB);
  for (size_t id = 0; id < LENGTH; id++) push_node(id);
  leak_bytes(LEAK_BYTES);
  const struct node* node = head;
  for (size_t id = LENGTH; id-- > 0; node = (const struct node*)((const char*)node + node->next)) {
    EXPECT(node->id == id, "live block %zu was reused", id);
  }
}
