// Leaks, hides or holds memory as its argument says. Each loss is of a known size.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

struct Node {
  Node* next;
  char* name;
  std::uintptr_t neighbours;
};

Node* registry = nullptr;

const std::array<char*, 2> true_arguments{const_cast<char*>("true"), nullptr};

[[gnu::noipa]] Node* new_node(Node* next) { return new Node{next, strdup("fifteen letters"), 0}; }

// Each is 24 bytes lost directly and 16 indirectly.
[[gnu::noipa]] void lose_nodes(int count) {
  for (int index = 0; index < count; ++index) new_node(nullptr);
}

[[gnu::noipa]] void register_nodes(int count) {
  for (int index = 0; index < count; ++index) registry = new_node(registry);
}

[[gnu::noipa]] void* allocate(std::size_t size) { return std::malloc(size); }
[[gnu::noipa]] void lose_small() { allocate(10) == nullptr ? std::abort() : void(); }
[[gnu::noipa]] void lose_large() { allocate(1000) == nullptr ? std::abort() : void(); }

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

void print_process_id() {
  std::printf("%d\n", getpid());
  std::fflush(stdout);
}

void run_in_child(void (*action)()) {
  if (fork() == 0) {
    action();
    _exit(0);
  }
  wait(nullptr);
}

void use_threads_cleanly() {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      thread_local std::map<int, std::string> names;
      for (int key = 0; key < 20'000; ++key) {
        names[key % 500].assign(key % 300, 'x');
        if (key % 5000 == 0) run_in_child([] { std::free(allocate(8)); });
      }
    });
  }
}

void walk_xor_list() {
  const auto address = [](const Node* node) { return reinterpret_cast<std::uintptr_t>(node); };
  for (int index = 0; index < 2000; ++index) {
    Node* node = new Node{nullptr, nullptr, address(registry)};
    if (registry != nullptr) registry->neighbours ^= address(node);
    registry = node;
  }
  for (std::uintptr_t previous = 0; registry != nullptr;) {
    Node* node = std::exchange(registry, reinterpret_cast<Node*>(registry->neighbours ^ previous));
    previous = address(node);
    delete node;
  }
}

// The temporary is the allocation that finds the cache empty.
void lose_beside_temporaries() {
  for (int index = 0; index < 2'000'000; ++index) {
    lose_nodes(1);
    std::free(std::realloc(allocate(24), 28));
  }
}

// A block is not lost while an unused slot of a live frame still has its address.
[[gnu::noipa]] void clear_stack() {
  char dead[16'384];
  explicit_bzero(dead, sizeof dead);
}

void serve() {
  std::thread([] {
    while (true) std::free(allocate(100'000));
  }).detach();
  lose_nodes(100);
  clear_stack();
  print_process_id();
  require(sleep(60) == 0);  // A request must not cut this short.
}

void hold_through_epoll() {
  int ends[2];
  require(pipe(ends) == 0);
  epoll_event event{.events = EPOLLIN, .data = {.ptr = new_node(nullptr)}};
  require(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
}

void expect_default_actions() {
  struct sigaction action{};
  require(sigaction(SIGINT, nullptr, &action) == 0 && action.sa_handler == SIG_DFL);
  require(std::signal(SIGTERM, SIG_IGN) == SIG_DFL && std::signal(SIGTERM, SIG_DFL) == SIG_IGN);
}

void die_while_allocating() {
  std::thread([main = pthread_self()] {
    usleep(20'000);
    // NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread): it has to interrupt the allocator.
    pthread_kill(main, SIGTERM);
  }).detach();
  while (true) std::free(allocate(300'000));
}

void use_up_descriptors() {
  const rlimit limit{.rlim_cur = 64, .rlim_max = 128};
  require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
}

void crash() { *reinterpret_cast<volatile int*>(sysconf(_SC_PAGESIZE)) = 0; }

// As Node.js does. The handler must also read back as it was installed.
void raise_again_from_handler() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { std::raise(signal); };
  action.sa_flags = SA_RESETHAND;
  struct sigaction installed{};
  require(sigaction(SIGTERM, &action, nullptr) == 0 &&
          sigaction(SIGTERM, nullptr, &installed) == 0);
  require(installed.sa_handler == action.sa_handler && (installed.sa_flags & SA_RESETHAND) != 0);
  std::raise(SIGTERM);
}

// A thread cannot be suspended while it waits for its vfork child, so every cycle aborts.
void block_thread_in_vfork() {
  static std::atomic<bool> is_blocked = false;
  std::thread([] {
    if (vfork() != 0) return;  // NOLINT(bugprone-unsafe-functions)
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    is_blocked = true;
    while (true) pause();
  }).detach();
  while (!is_blocked) usleep(1000);
}

// One address is left in a global, and one in a reachable block.
void lose_printed_nodes() {
  static char global_text[32];
  static auto* const heap_text = static_cast<char*>(allocate(32));
  for (char* text : {global_text, heap_text}) {
    std::snprintf(text, 32, "%p", static_cast<void*>(new_node(nullptr)));
  }
}

void free_twice() {
  void* volatile block = allocate(100);
  std::free(block);
  std::free(block);
}

void spawn_and_wait(const char* path, char* const* arguments) {
  require(posix_spawn(nullptr, path, nullptr, nullptr, arguments, environ) == 0);
  wait(nullptr);
}

void run_leaker() {
  const std::array<char*, 3> arguments{const_cast<char*>("leaker"), const_cast<char*>("lose")};
  spawn_and_wait("/proc/self/exe", arguments.data());
}

void register_in_library() {
  void* library = dlopen(std::getenv("REGISTRY_LIBRARY"), RTLD_NOW);
  reinterpret_cast<void (*)()>(dlsym(library, "register_values"))();
}

const std::map<std::string_view, void (*)()> kSteps{
    {"lose", [] { lose_nodes(100); }},
    {"lose-in-thread", [] { std::thread(lose_nodes, 100).join(); }},
    {"lose-in-child", [] { run_in_child([] { lose_nodes(10); }); }},
    {"lose-in-turn",
     [] {
       for (int round = 0; round < 1000; ++round) lose_small(), lose_large();
     }},
    {"lose-resized",
     [] { require(std::realloc(std::realloc(allocate(300'000), 340'000), 340'001) != nullptr); }},
    {"lose-much", lose_beside_temporaries},
    {"hold", [] { register_nodes(1000); }},
    {"hold-much", [] { register_nodes(1'000'000); }},
    {"hold-in-kernel", hold_through_epoll},
    {"hide", walk_xor_list},
    {"threads", use_threads_cleanly},
    {"serve", serve},
    {"default-actions", expect_default_actions},
    {"close", [] { closefrom(0); }},
    {"use-up-descriptors", use_up_descriptors},
    {"drop-root", [] { require(getuid() != 0 || (setgid(65534) == 0 && setuid(65534) == 0)); }},
    {"detach", [] { fork() == 0 ? void(usleep(100'000)) : _exit(0); }},
    {"exit-7", [] { std::exit(7); }},
    {"_exit", [] { _exit(0); }},
    {"exec", [] { execlp("true", "true", nullptr); }},
    {"execvpe", [] { execvpe("true", true_arguments.data(), environ); }},
    {"fexecve", [] { fexecve(open("/bin/true", O_RDONLY), true_arguments.data(), environ); }},
    {"execveat", [] { execveat(AT_FDCWD, "/bin/true", true_arguments.data(), environ, 0); }},
    {"quick_exit", [] { std::quick_exit(0); }},
    {"execle", [] { execle("/bin/sh", "sh", "-c", "exit 0", nullptr, environ); }},
    {"term", [] { std::raise(SIGTERM); }},
    {"term-while-allocating", die_while_allocating},
    {"interrupt", [] { std::signal(SIGINT, SIG_DFL), std::raise(SIGINT); }},
    {"abort", [] { std::abort(); }},
    {"crash", crash},
    {"crash-in-thread", [] { std::thread(crash).join(); }},
    {"alarm", [] { std::raise(SIGALRM); }},
    {"raise-again", raise_again_from_handler},
    {"return-from-abort-handler", [] { std::signal(SIGABRT, [](int) {}), std::abort(); }},
    {"double-free", free_twice},
    {"daemon", [] { require(daemon(1, 1) == 0); }},
    {"failed-exec", [] { execl("/dev/null", "null", nullptr); }},
    {"spawn", [] { spawn_and_wait("/bin/true", true_arguments.data()); }},
    {"run-leaker", run_leaker},
    {"system", [] { require(std::system("true") == 0); }},  // NOLINT(bugprone-command-processor)
    {"clearenv", [] { clearenv(); }},
    {"print", [] { std::puts("text"); }},
    {"register-in-library", register_in_library},
    {"kill-child", [] { run_in_child([] { std::raise(SIGKILL); }); }},
    {"block-in-vfork", block_thread_in_vfork},
    {"lose-printed", lose_printed_nodes},
    {"kill", [] { std::raise(SIGKILL); }},
};

}  // namespace

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    kSteps.at(argv[index])();
    clear_stack();
  }
}
