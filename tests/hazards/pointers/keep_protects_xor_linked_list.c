// With keep=, a library's XOR-linked list survives, and so do the program's blocks that it holds.
#include "case.h"

constexpr size_t NODES = 4096;

#ifdef CASE_PLUGIN

struct node {
  uintptr_t previous_xor_next;
  void* payload;
};

static struct node* head;

void list_push(void* payload) {
  struct node* node = allocate_filled(BLOCK);
  *node = (struct node){(uintptr_t)head, payload};
  if (head) head->previous_xor_next ^= (uintptr_t)node;
  head = node;
}

void list_verify() {
  const struct node *previous = nullptr, *node = head;
  for (size_t id = NODES; id-- > 0;) {
    EXPECT(node && node->payload && (uintptr_t)node->payload >> 47 == 0, "node %zu was reused", id);
    check_canary(node->payload, id);
    const struct node* next = (struct node*)(node->previous_xor_next ^ (uintptr_t)previous);
    previous = node;
    node = next;
  }
  EXPECT(!node, "the list has no end");
}

#else

int main(int argc, char** argv) {
  if (argc == 1) {
    char option[256];
    snprintf(option, sizeof option, "reserve=0:keep=%s.so", basename(argv[0]));
    restart_with_option(argv, option);
  }
  void* plugin = open_plugin(argv);
  void (*list_push)(void*) = dlsym(plugin, "list_push");
  void (*list_verify)() = dlsym(plugin, "list_verify");
  MUST(list_push && list_verify);
  for (size_t id = 0; id < NODES; id++) list_push(allocate_canary(id));
  leak_bytes(LEAK_BYTES / 2);
  list_verify();
  expect_leak_is_bounded(leak_small_blocks);  // The rest of the program is still collected.
  list_verify();
}

#endif
