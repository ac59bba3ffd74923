// Usage: calls-COLLECTOR CASE OBJECTS
// Prints nanoseconds per object or, for a pause_ case, the mean pause in microseconds. Without
// arguments, it lists the cases.

#include "calls.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <gcmalloc.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

using namespace calls;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kObjectSize = 24;

// Small batches are repeated up to this many objects.
constexpr std::size_t kMinObjectCount = 2'000'000;

std::span<void*> objects;
std::span<Weak> weak;

void do_nothing() {}

template <void* (*Allocate)(std::size_t) = allocate>
void fill() {
  for (void*& object : objects) object = Allocate(kObjectSize);
}

void drop() { std::ranges::fill(objects, nullptr); }

void fill_weakly() {
  fill();
  for (std::size_t index = 0; index < objects.size(); ++index)
    make_weak(weak[index], objects[index]);
}

void fill_finalizable() {
  fill();
  for (void* object : objects) set_finalizer(object, [](void*, void*) {});
}

// Includes the collections that the allocation causes, and the finalizers that they make ready.
double measure_time_per_object(void (*prepare)(), void (*round)()) {
  prepare();
  const std::size_t rounds = std::max<std::size_t>(kMinObjectCount / objects.size(), 2);
  const Clock::time_point start_time = Clock::now();
  for (std::size_t count = 0; count < rounds; ++count) round();
  return std::chrono::duration<double, std::nano>(Clock::now() - start_time).count() /
         static_cast<double>(rounds * objects.size());
}

// Of one collection with the objects alive, and one in which they die.
double measure_mean_pause(void (*prepare)()) {
  prepare();
  collect();
  const Pauses before = get_pauses();
  collect();
  drop();
  collect();
  const Pauses after = get_pauses();
  return std::chrono::duration<double, std::micro>(after.total - before.total).count() /
         static_cast<double>(after.count - before.count);
}

void cycle_uncollectable() {
  fill<allocate_uncollectable>();
  std::ranges::for_each(objects, release);
}

void cycle_finalizable() {
  fill_finalizable();
  run_finalizers();
}

struct Record {
  std::string name = "a name too long for the inline buffer";
  std::vector<int> values{1, 2, 3, 4};
};

void make_records() {
  for (void*& object : objects) object = gcm::make<Record>();
  run_finalizers();
}

void replace_records() {
  for (void*& object : objects) delete static_cast<Record*>(std::exchange(object, new Record));
}

void find_bases() { std::ranges::for_each(objects, base); }
void read_weak() { std::ranges::for_each(weak, get_weak); }

void toggle_collection() {
  for (std::size_t count = 0; count < objects.size(); ++count) hold_off_and_allow();
}

struct Case {
  const char* name;
  double (*measure)();
};

constexpr auto kCases = std::to_array<Case>({
    {"allocate", [] { return measure_time_per_object(do_nothing, fill); }},
    {"pointer_free",
     [] { return measure_time_per_object(do_nothing, fill<allocate_pointer_free>); }},
    {"uncollectable", [] { return measure_time_per_object(do_nothing, cycle_uncollectable); }},
    {"base", [] { return measure_time_per_object(fill, find_bases); }},
    {"weak_make", [] { return measure_time_per_object(do_nothing, fill_weakly); }},
    {"weak_get", [] { return measure_time_per_object(fill_weakly, read_weak); }},
    {"finalizer", [] { return measure_time_per_object(do_nothing, cycle_finalizable); }},
    {"make", [] { return measure_time_per_object(do_nothing, make_records); }},
    {"new_delete", [] { return measure_time_per_object(do_nothing, replace_records); }},
    {"hold_off", [] { return measure_time_per_object(do_nothing, toggle_collection); }},
    {"collect", [] { return measure_time_per_object(fill, collect); }},
    {"pause_plain", [] { return measure_mean_pause(fill); }},
    {"pause_weak", [] { return measure_mean_pause(fill_weakly); }},
    {"pause_finalizer", [] { return measure_mean_pause(fill_finalizable); }},
});

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) {
    for (const Case& each : kCases) std::puts(each.name);
    return 0;
  }
  const auto* selected = std::ranges::find(kCases, std::string_view(argv[1]), &Case::name);
  const std::size_t count = argc == 3 ? std::strtoul(argv[2], nullptr, 10) : 0;
  if (selected == kCases.end() || count == 0) {
    std::fprintf(stderr, "usage: %s [CASE OBJECTS]\n", argv[0]);
    return 2;
  }
  start();
  objects = {static_cast<void**>(allocate(count * sizeof(void*))), count};
  weak = {static_cast<Weak*>(allocate_pointer_free(count * sizeof(Weak))), count};
  std::printf("%.1f\n", selected->measure());
}
