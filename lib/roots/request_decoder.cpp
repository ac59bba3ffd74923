#include "roots/request_decoder.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <climits>

#include "platform/linux/process_memory.hpp"

namespace gcm {

// Debian's kernel headers predate it.
constexpr unsigned kIoringOpReadvFixed = 60;

RequestDecoder::~RequestDecoder() {
  for (const Payload& payload : payloads_)
    kernel_roots_.note_message(payload.descriptor, payload.bytes,
                               KernelRoots::Delivery::kNotYetSent);
}

bool RequestDecoder::is_readable(Range range) {
  if (range.begin < range.end && readable_pages_.contains(range)) return true;
  if (range.empty() || !os::is_range_readable(range)) return false;
  readable_pages_ = {align_down(range.begin, kSystemPageSize),
                     align_up(range.end, kSystemPageSize)};
  return true;
}

void RequestDecoder::add_word(std::uint64_t word) {
  if (const Address pointer = kernel_roots_.to_heap_pointer(word)) pointers_.push_back(pointer);
}

// Checking each page of bulk data would cost more than the request.
void RequestDecoder::add_payload(int descriptor, Address address, std::size_t size) {
  const Range bytes = Range::sized(address, size);
  if (size >= sizeof(Address) && size <= PIPE_BUF && is_readable(bytes))
    payloads_.emplace_back(descriptor, bytes);
}

void RequestDecoder::add_vector(int descriptor, Address address, std::size_t count, bool is_sent) {
  if (count > IOV_MAX) return;
  for (const iovec& part : get_array<iovec>(address, count)) {
    add_word(address_of(part.iov_base));
    if (is_sent) add_payload(descriptor, address_of(part.iov_base), part.iov_len);
  }
}

void RequestDecoder::add_request(const io_uring_sqe& request) {
  RequestTable& table = kernel_roots_.requests();
  pointers_.clear();
  for (const std::uint64_t word : {request.user_data, request.addr, request.addr2, request.addr3})
    add_word(word);
  const int descriptor = (request.flags & IOSQE_FIXED_FILE) != 0 ? -1 : request.fd;
  switch (request.opcode) {
    case IORING_OP_WRITE:
    case IORING_OP_WRITE_FIXED:
    case IORING_OP_SEND:
    case IORING_OP_SEND_ZC:
      add_payload(descriptor, request.addr, request.len);
      break;
    case IORING_OP_READ_FIXED:
    case kIoringOpReadvFixed:
      kernel_roots_.note_pinned_reads();
      break;
    case IORING_OP_READV:
    case IORING_OP_WRITEV:
      add_vector(descriptor, request.addr, request.len, request.opcode == IORING_OP_WRITEV);
      break;
    case IORING_OP_RECVMSG:
    case IORING_OP_SENDMSG:
    case IORING_OP_SENDMSG_ZC:
      for (const msghdr& message : get_array<msghdr>(request.addr, 1)) {
        add_word(address_of(message.msg_name));
        add_word(address_of(message.msg_control));
        add_vector(descriptor, address_of(message.msg_iov), message.msg_iovlen,
                   request.opcode != IORING_OP_RECVMSG);
      }
      break;
    // The kernel keeps these pointers after the completion.
    case IORING_OP_EPOLL_CTL:
      for (const epoll_event& event : get_array<epoll_event>(request.addr, 1)) {
        if (const Address pointer = kernel_roots_.to_heap_pointer(event.data.u64))
          table.keep_until_freed({&pointer, 1});
      }
      break;
    case IORING_OP_PROVIDE_BUFFERS:
      table.keep_until_freed(pointers_);
      break;
    // These cause a completion with another request's tag.
    case IORING_OP_MSG_RING:
      table.stop_matching();
      break;
    case IORING_OP_POLL_REMOVE:
      if ((request.len & IORING_POLL_UPDATE_USER_DATA) != 0) table.stop_matching();
      break;
    default:
      break;
  }
  table.add_request(request.user_data, pointers_);
}

void RequestDecoder::for_each_iocb(std::span<const iocb* const> requests,
                                   FunctionRef<void(const iocb&)> visit) {
  for (const iocb* const& slot : requests) {
    if (get_array<Address>(address_of(&slot), 1).empty()) return;
    for (const iocb& request : get_array<iocb>(address_of(slot), 1)) visit(request);
  }
}

void RequestDecoder::add_request(const iocb& request) {
  pointers_.clear();
  // The completion event also returns the address of `request`.
  for (const std::uint64_t word : {request.aio_data, request.aio_buf, __u64{address_of(&request)}})
    add_word(word);
  const auto descriptor = static_cast<int>(request.aio_fildes);
  const unsigned opcode = request.aio_lio_opcode;
  if (opcode == IOCB_CMD_PWRITE) add_payload(descriptor, request.aio_buf, request.aio_nbytes);
  if (opcode == IOCB_CMD_PREADV || opcode == IOCB_CMD_PWRITEV)
    add_vector(descriptor, request.aio_buf, request.aio_nbytes, opcode == IOCB_CMD_PWRITEV);
  kernel_roots_.requests().add_request(request.aio_data, pointers_);
}

}  // namespace gcm
