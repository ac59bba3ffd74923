// TCP sockets on 127.0.0.1, at ports that the kernel picks.
#pragma once

#include "case.h"

#include <netinet/in.h>
#include <sys/socket.h>

static inline int listen_on_loopback() {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || bind(listener, (struct sockaddr*)&address, sizeof address) != 0)
    SKIP("cannot bind to the loopback interface: %m");
  MUST(listen(listener, 1) == 0);
  return listener;
}

static inline void connect_over_loopback(int ends[2]) {
  int listener = listen_on_loopback();
  struct sockaddr_in address;
  MUST(getsockname(listener, (struct sockaddr*)&address, &(socklen_t){sizeof address}) == 0);
  MUST((ends[1] = socket(AF_INET, SOCK_STREAM, 0)) >= 0);
  MUST(connect(ends[1], (struct sockaddr*)&address, sizeof address) == 0);
  MUST((ends[0] = accept(listener, nullptr, nullptr)) >= 0);
  close(listener);
}
