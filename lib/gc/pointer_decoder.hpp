// The exact encodings of a pointer: those that depend on the stored bytes alone. The heap's high
// address bits are fixed, so each encoding leaves a known pair of bytes, by which it is found.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/function_ref.hpp"
#include "platform/x86_64/byte_pair_table.hpp"

namespace gcm {

enum class PointerEncoding : std::uint8_t {
  kPlain,
  kMangled,  // By glibc.
  kShiftedRight,
  kShiftedLeft,  // Fixnums too.
  kComplemented,
  kByteSwapped,
  kDouble,
  kDigits,  // Two 30-bit digits, as in a Python integer.
  kHexadecimalText,
  kDecimalText,
};
inline constexpr unsigned kPointerEncodingCount = 10;

// As messages name it.
std::string_view get_name(PointerEncoding encoding);

struct DecodedPointer {
  Address address;
  Address slot;  // The first byte of the encoded form.
  PointerEncoding encoding;
  bool is_tagged;  // Some bits of the word are not part of the address.
};

class PointerDecoder {
 public:
  // An encoded pointer is at most this long, so scans of adjacent ranges overlap by as much.
  static constexpr std::size_t kMaxEncodedSize = 16;

  using Visitor = FunctionRef<void(const DecodedPointer&)>;

  // Finds pointers into `target`; without `decodes_all`, only plain and mangled ones.
  explicit PointerDecoder(Range target = {}, bool decodes_all = true);

  [[nodiscard]] Range target() const { return target_; }
  [[nodiscard]] const os::BytePairTable& pairs() const { return pairs_; }

  // Visits the pointers that have their pair at `pair` and start at or after `begin`.
  void decode_at(Address pair, Address begin, Visitor visit) const;
  // Visits the pointers in `range`, of which os::kScanOverrun more bytes must be readable.
  void for_each_pointer(Range range, Visitor visit) const;

  // Whether the tagged word at `slot` is in a kilobyte of incompressible bytes with at most one
  // other match in any encoding, and no plain one with its own tag or none, and so probably random
  // data. Besides the word itself, reads only within the system page of `slot`, and within
  // `readable`.
  [[nodiscard]] bool is_in_random_data(Address slot, Range readable) const;

 private:
  void add_pairs(Address address, bool decodes_all);
  void decode_text(Address pair, Address begin, Visitor visit) const;

  Range target_;
  std::uint64_t pointer_guard_ = 0;
  os::BytePairTable pairs_;
  bool decodes_all_;
};

}  // namespace gcm
