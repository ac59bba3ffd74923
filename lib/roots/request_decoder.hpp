#pragma once

#include <linux/aio_abi.h>
#include <linux/io_uring.h>

#include "roots/kernel_roots.hpp"

namespace gcm {

// Finds the heap pointers of asynchronous I/O requests that the kernel has not yet validated, and
// adds them to the RequestTable. KernelRoots::lock() is held for each call, but not for the
// destructor, which notes the pointers in the data to be sent.
class RequestDecoder {
 public:
  explicit RequestDecoder(KernelRoots& kernel_roots) : kernel_roots_(kernel_roots) {}
  ~RequestDecoder();
  RequestDecoder(const RequestDecoder&) = delete;
  RequestDecoder& operator=(const RequestDecoder&) = delete;

  void add_request(const io_uring_sqe& request);
  void add_request(const iocb& request);

  // Skips what the kernel would reject with EFAULT.
  void for_each_iocb(std::span<const iocb* const> requests, FunctionRef<void(const iocb&)> visit);

 private:
  struct Payload {
    int descriptor;
    Range bytes;
  };

  // The `count` objects at `address`; empty if the kernel would fail with EFAULT.
  template <typename T>
  std::span<const T> get_array(Address address, std::size_t count) {
    if (!is_readable(Range::sized(address, count * sizeof(T)))) return {};
    return {pointer_to<const T>(address), count};
  }

  bool is_readable(Range range);
  void add_word(std::uint64_t word);
  void add_payload(int descriptor, Address address, std::size_t size);
  void add_vector(int descriptor, Address address, std::size_t count, bool is_sent);

  KernelRoots& kernel_roots_;
  Range readable_pages_;  // The last range that was found readable.
  Vector<Address> pointers_;
  Vector<Payload> payloads_;
};

}  // namespace gcm
