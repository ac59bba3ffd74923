/* Allocates only through libc, and says whose malloc that is. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  Dl_info info;
  return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &info) == 0 || puts(info.dli_fname) < 0;
}
