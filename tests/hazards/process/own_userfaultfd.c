// The program can put an old mapping under its own userfaultfd. The mapping still holds blocks,
// and collections cause no faults in it.
#include "case.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

constexpr size_t PAGE = 4 * KIB;
constexpr size_t SIZE = MIB;

static void* read_byte(void* address) {
  return (void*)(uintptr_t)*(volatile unsigned char*)address;
}

static void serve_one_fault(int faults, const char* page) {
  struct uffd_msg message;
  while (read(faults, &message, sizeof message) != sizeof message) usleep(100);
  EXPECT(message.arg.pagefault.address == (uintptr_t)page, "a fault came from another page");
  char content[PAGE];
  memset(content, 42, PAGE);
  struct uffdio_copy copy = {.dst = (uintptr_t)page, .src = (uintptr_t)content, .len = PAGE};
  MUST(ioctl(faults, UFFDIO_COPY, &copy) == 0);
}

int main() {
  allocate_long_live_list();
  char* region = map_anonymous(SIZE, MAP_PRIVATE);
  madvise(region, SIZE, MADV_NOHUGEPAGE);
  allocate_canaries((void**)region, CANARY_COUNT);
  leak_bytes(LEAK_BYTES / 2);

  int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY | O_NONBLOCK);
  if (faults < 0) SKIP("no userfaultfd here: %m");
  MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
  struct uffdio_register range = {.range = {(uintptr_t)region, SIZE},
                                  .mode = UFFDIO_REGISTER_MODE_MISSING};
  EXPECT(ioctl(faults, UFFDIO_REGISTER, &range) == 0, "cannot register the mapping: %m");

  leak_bytes(LEAK_BYTES / 2);
  EXPECT(read(faults, &(struct uffd_msg){}, sizeof(struct uffd_msg)) == -1 && errno == EAGAIN,
         "something read an untouched page");

  alarm(20);  // The fault never comes if the page was filled behind the program's back.
  pthread_t reader = start_thread(read_byte, region + SIZE / 2);
  leak_bytes(LEAK_BYTES / 4);
  serve_one_fault(faults, region + SIZE / 2);
  EXPECT(join_thread(reader) == (void*)42, "the reader did not get the served page");
  check_canaries((void**)region, CANARY_COUNT);
}
