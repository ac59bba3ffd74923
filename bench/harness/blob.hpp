#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "harness/memory.hpp"

namespace bench {

// The sum of what a workload read back from its blocks. A block reclaimed too soon changes it.
using Checksum = std::uint64_t;

// A block of any size from sizeof(Blob) up, written in full, that can be linked into a chain.
struct Blob {
  Blob* next;
  std::uint32_t size;
  std::uint32_t stamp;

  static Blob* create(std::size_t size, std::uint32_t stamp, Blob* next = nullptr) {
    Blob* blob = label(heap::allocate(size), size, stamp, next);
    blob->fill_from(sizeof(Blob));
    return blob;
  }

  // Writes only the header.
  static Blob* label(void* block, std::size_t size, std::uint32_t stamp, Blob* next = nullptr) {
    return new (block) Blob{.next = next, .size = static_cast<std::uint32_t>(size), .stamp = stamp};
  }

  [[nodiscard]] static Blob* grow(Blob* blob, std::size_t extra) {
    const std::size_t old_size = blob->size;
    blob = static_cast<Blob*>(heap::reallocate(blob, old_size + extra));
    blob->size = static_cast<std::uint32_t>(old_size + extra);
    blob->fill_from(old_size);
    return blob;
  }

  std::span<unsigned char> bytes() { return {reinterpret_cast<unsigned char*>(this), size}; }

  void fill_from(std::size_t offset) {
    std::memset(bytes().data() + offset, static_cast<unsigned char>(stamp), size - offset);
  }

  Checksum digest() { return Checksum{stamp} + size + bytes().back(); }
};

// Reads a chain.
inline Checksum digest(Blob* chain) {
  Checksum sum = 0;
  for (; chain != nullptr; chain = chain->next) sum += chain->digest();
  return sum;
}

// Reads a chain for the last time.
inline Checksum consume(Blob* chain) {
  Checksum sum = 0;
  while (chain != nullptr) {
    sum += chain->digest();
    discard(std::exchange(chain, chain->next));
  }
  return sum;
}

}  // namespace bench
