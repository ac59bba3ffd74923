// Built twice, with a different PLUGIN_NAMESPACE. The tests know these line numbers.

namespace PLUGIN_NAMESPACE {

[[gnu::always_inline]] inline int inlined_step(void (*callback)()) {
  callback();  // Line 6.
  return 1;
}

[[gnu::noipa]] int outer_step(void (*callback)()) { return inlined_step(callback); }  // Line 10.

}  // namespace PLUGIN_NAMESPACE

extern "C" int call_back(void (*callback)()) { return PLUGIN_NAMESPACE::outer_step(callback) + 1; }

void* plugin_cache[4];
