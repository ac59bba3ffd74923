// A timeout of one second ends on time under constant collections: a wait that started over
// after each one would outlast them all.
#include "timed_waits.h"

static atomic_bool finished;

static void* collect_constantly(void*) {
  for (double deadline = get_time() + 3; !finished && get_time() < deadline; usleep(10'000))
    leak_bytes(MIB);
  return nullptr;
}

static void* wait_one_second(void* argument) {
  const struct timed_wait* wait = argument;
  double began = get_time();
  EXPECT(wait->call(1000) == 0, "%s failed: %m", wait->name);
  double took = get_time() - began;
  EXPECT(took > 0.99 && took < 1.6, "%s took %.3f s", wait->name, took);
  return nullptr;
}

int main(int argc, char** argv) {
  if (argc == 1) restart_with_option(argv, "stress=1M");
  prepare_timed_waits();
  pthread_t collector = start_thread(collect_constantly, nullptr);
  run_on_every_wait(wait_one_second);
  finished = true;
  join_thread(collector);
}
