// Every form of operator new gives an aligned block that holds pointers and that its delete takes.
#include "case.h"

#include <new>
#include <vector>

namespace {

using Alignment = std::align_val_t;
using std::nothrow;

struct Form {
  bool aligned;
  void* (*allocate)(size_t, Alignment);
  void (*release)(void*, size_t, Alignment);
};

#define FORM(aligned, allocation, release)                                                    \
  Form {                                                                                      \
    aligned, [](size_t size, [[maybe_unused]] Alignment alignment) { return allocation; },    \
        [](void* block, [[maybe_unused]] size_t size, [[maybe_unused]] Alignment alignment) { \
          release;                                                                            \
        }                                                                                     \
  }

constexpr Form FORMS[] = {
    FORM(false, operator new(size), operator delete(block)),
    FORM(false, operator new(size), operator delete(block, size)),
    FORM(false, operator new(size, nothrow), operator delete(block, nothrow)),
    FORM(false, operator new[](size), operator delete[](block)),
    FORM(false, operator new[](size), operator delete[](block, size)),
    FORM(false, operator new[](size, nothrow), operator delete[](block, nothrow)),
    FORM(true, operator new(size, alignment), operator delete(block, alignment)),
    FORM(true, operator new(size, alignment), operator delete(block, size, alignment)),
    FORM(true, operator new(size, alignment, nothrow), operator delete(block, alignment, nothrow)),
    FORM(true, operator new[](size, alignment), operator delete[](block, alignment)),
    FORM(true, operator new[](size, alignment), operator delete[](block, size, alignment)),
    FORM(true, operator new[](size, alignment, nothrow),
               operator delete[](block, alignment, nothrow)),
};

struct Allocation {
  const Form* form;
  size_t size;
  Alignment alignment;
  void** block;
};

}  // namespace

int main() {
  std::vector<Allocation> allocations;
  for (const Form& form : FORMS) {
    form.release(nullptr, 0, Alignment{64});
    form.release(form.allocate(0, Alignment{64}), 0, Alignment{64});
    for (size_t size : {size_t{24}, BLOCK, 300 * KIB}) {
      for (size_t alignment : {size_t{32}, 4 * KIB, 128 * KIB}) {
        auto** block = static_cast<void**>(form.allocate(size, Alignment{alignment}));
        EXPECT(block && (uintptr_t)block % (form.aligned ? alignment : 16) == 0,
               "form %td gave %p for %zu bytes aligned to %zu", &form - FORMS, (void*)block, size,
               alignment);
        memset(block, 0xdd, size);
        *block = allocate_canary(allocations.size());
        allocations.push_back({&form, size, Alignment{alignment}, block});
      }
    }
  }
  leak_bytes(LEAK_BYTES / 2);
  for (size_t id = 0; const auto& [form, size, alignment, block] : allocations) {
    check_canary(*block, id++);
    form->release(block, size, alignment);
  }
  expect_usual_roots_hold(LEAK_BYTES / 2);
}
