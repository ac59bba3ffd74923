// A FIFO queue of one element that never frees its dequeued nodes. One false pointer to any of them
// leads to all later ones.
#pragma once

#include "case.h"

struct node {
  struct node* next;
};
static struct node* volatile tail;

OPAQUE void leak_queue_nodes(void) {
  for (size_t leaked = 0; leaked < MIB; leaked += BLOCK) {
    struct node* node = allocate_filled(BLOCK);
    node->next = nullptr;
    if (tail) tail->next = node;
    tail = node;
  }
}
