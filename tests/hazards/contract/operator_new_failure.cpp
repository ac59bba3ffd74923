// A failing operator new calls the new-handler while there is one, then throws or returns null.
#include "case.h"

#include <new>

namespace {

const volatile size_t impossible = SIZE_MAX / 4;
constexpr std::align_val_t ALIGNMENT{128};

struct Form {
  const char* name;
  bool throws;
  void* (*allocate)();
};

constexpr Form FORMS[] = {
    {"new", true, [] { return operator new(impossible); }},
    {"new[]", true, [] { return operator new[](impossible); }},
    {"aligned new", true, [] { return operator new(impossible, ALIGNMENT); }},
    {"aligned new[]", true, [] { return operator new[](impossible, ALIGNMENT); }},
    {"nothrow new", false, [] { return operator new(impossible, std::nothrow); }},
    {"nothrow new[]", false, [] { return operator new[](impossible, std::nothrow); }},
    {"aligned nothrow new", false,
     [] { return operator new(impossible, ALIGNMENT, std::nothrow); }},
    {"aligned nothrow new[]", false,
     [] { return operator new[](impossible, ALIGNMENT, std::nothrow); }},
};

int handler_calls;

void give_up_on_third_call() {
  if (++handler_calls == 3) std::set_new_handler(nullptr);
}

void throw_at_once() {
  handler_calls++;
  throw std::bad_alloc();
}

void expect_failure(const Form& form, std::new_handler handler, int expected_calls) {
  handler_calls = 0;
  std::set_new_handler(handler);
  try {
    EXPECT(form.allocate() == nullptr, "%s returned a block", form.name);
    EXPECT(!form.throws, "%s returned null", form.name);
  } catch (const std::bad_alloc&) {
    EXPECT(form.throws, "%s threw", form.name);
  }
  EXPECT(handler_calls == expected_calls, "%s called the new-handler %d times instead of %d",
         form.name, handler_calls, expected_calls);
}

}  // namespace

int main() {
  for (const Form& form : FORMS) {
    expect_failure(form, nullptr, 0);
    expect_failure(form, give_up_on_third_call, 3);
    expect_failure(form, throw_at_once, 1);
  }
}
