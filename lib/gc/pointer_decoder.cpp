#include "gc/pointer_decoder.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/bits.hpp"
#include "platform/glibc/pointer_mangling.hpp"

namespace gcm {
namespace {

// Fewer encodings in a bucket mean fewer false matches.
enum Bucket : std::uint8_t {
  kPlainBucket,
  kRightBy1Or2,
  kRightBy3Or4,
  kLeftBy1Or2,  // Python's high digit is the address shifted left by two.
  kLeftBy3Or4,
  kComplementedOrSwapped,
  kDoubleOrMangled,
  kTextBucket,
};

// The byte of the word at which the pair starts. Each covers only address bits from 28 up.
constexpr unsigned kWordPair = 4;
constexpr unsigned kSwappedPair = 2;
constexpr unsigned kDoublePair = 5;
constexpr unsigned kMangledPair = 6;
constexpr std::size_t kBytesPerPairValue = std::size_t{1} << 28;

// Heap addresses have this many digits. Their pair is the third and fourth.
constexpr unsigned kHexadecimalDigits = 12;
constexpr unsigned kDecimalDigits = 14;
constexpr Address kLeadingHexadecimalWeight = 0x1000'0000'0000;
constexpr Address kLeadingDecimalWeight = 10'000'000'000'000;
constexpr unsigned kTextPair = 2;
// SWIG writes the bytes of a pointer in memory order.
constexpr unsigned kSwigPair = 2 * kWordPair;

constexpr unsigned kDigitBits = 30;

// A kilobyte of random bytes has 251 distinct values on average, and a quarter of that still 162.
constexpr std::size_t kEntropyWindow = kKiB;
constexpr int kMinDistinctBytes = 160;

// Zero unless there are `count` digits at `text`. A copy, since the program may be writing there.
Address parse_digits(Address text, unsigned count, int base) {
  const std::array words{os::racy_word_at(text), os::racy_word_at(text + sizeof(Address))};
  const auto digits = std::bit_cast<std::array<char, sizeof words>>(words);
  Address value = 0;
  const char* end = digits.data() + count;
  return std::from_chars(digits.data(), end, value, base).ptr == end ? value : 0;
}

}  // namespace

std::string_view get_name(PointerEncoding encoding) {
  constexpr std::array<std::string_view, kPointerEncodingCount> kNames{
      "plain",        "mangled by glibc", "shifted right", "shifted left",     "complemented",
      "byte-swapped", "double",           "30-bit digits", "hexadecimal text", "decimal text"};
  return kNames[std::to_underlying(encoding)];
}

PointerDecoder::PointerDecoder(Range target, bool decodes_all)
    : target_(target), decodes_all_(decodes_all) {
  if (target.empty()) return;
  pointer_guard_ = os::get_pointer_guard();
  for (Address address = target.begin; address < target.end; address += kBytesPerPairValue) {
    add_pairs(address, decodes_all);
  }
  add_pairs(target.end - 1, decodes_all);
}

void PointerDecoder::add_pairs(Address address, bool decodes_all) {
  const auto add = [this](unsigned bucket, std::uint64_t word, unsigned pair = kWordPair) {
    pairs_.insert(bucket, word >> (8 * pair));
  };
  add(kPlainBucket, address);
  add(kPlainBucket, address | ~os::kAddressBits);
  add(kDoubleOrMangled, os::mangle_pointer(address, pointer_guard_), kMangledPair);
  if (!decodes_all) return;
  for (unsigned shift = 1; shift <= 4; ++shift) {
    add(shift <= 2 ? kRightBy1Or2 : kRightBy3Or4, address >> shift);
    add(shift <= 2 ? kLeftBy1Or2 : kLeftBy3Or4, address << shift);
  }
  add(kComplementedOrSwapped, ~address);
  add(kComplementedOrSwapped, -address);
  add(kComplementedOrSwapped, std::byteswap(address), kSwappedPair);
  add(kDoubleOrMangled, std::bit_cast<std::uint64_t>(static_cast<double>(address)), kDoublePair);
  for (const char* digits : {"0123456789abcdef", "0123456789ABCDEF"}) {
    pairs_.insert(kTextBucket, digits[address >> 36 & 15] | digits[address >> 32 & 15] << 8);
  }
  const unsigned decimal = address / 10'000'000'000 % 100;
  pairs_.insert(kTextBucket, ('0' + (decimal / 10)) | ('0' + (decimal % 10)) << 8);
}

void PointerDecoder::decode_at(Address pair, Address begin, Visitor visit) const {
  using enum PointerEncoding;
  const unsigned buckets = pairs_.get_buckets_at(pair);
  // `decode` returns the address with any tag above it. To keep random data from matching many
  // times as often, an encoded word may have a tag only where it is aligned, or is big-endian as in
  // a packed record.
  const auto try_word = [&](PointerEncoding encoding, unsigned offset, const auto& decode) {
    const Address slot = pair - offset;
    if (slot < begin) return;
    const std::uint64_t value = decode(os::racy_word_at(slot));
    const Address address = value & os::kAddressBits;
    const bool may_be_tagged =
        encoding == kPlain || encoding == kByteSwapped || slot % sizeof(Address) == 0;
    if (target_.contains(address) && (value == address || may_be_tagged)) {
      visit(
          {.address = address, .slot = slot, .encoding = encoding, .is_tagged = value != address});
    }
  };
  for_each_set_bit(buckets, [&](unsigned bucket) {
    const int shift = bucket == kRightBy1Or2 || bucket == kLeftBy1Or2 ? 1 : 3;
    switch (bucket) {
      case kPlainBucket:
        try_word(kPlain, kWordPair, [](std::uint64_t word) { return word; });
        break;
      case kRightBy1Or2:
      case kRightBy3Or4:
        for (const int bits : {shift, shift + 1}) {
          try_word(kShiftedRight, kWordPair, [bits](std::uint64_t word) { return word << bits; });
        }
        break;
      case kLeftBy1Or2:
        try_word(kDigits, kWordPair, [](std::uint64_t word) {
          const std::uint64_t low = static_cast<std::uint32_t>(word);
          return low >> kDigitBits == 0 ? (word >> 32 << kDigitBits) | low : 0;
        });
        [[fallthrough]];
      case kLeftBy3Or4:
        for (const int bits : {shift, shift + 1}) {
          try_word(kShiftedLeft, kWordPair, [bits](std::uint64_t word) { return word >> bits; });
        }
        break;
      case kComplementedOrSwapped:
        try_word(kComplemented, kWordPair, [](std::uint64_t word) { return ~word; });
        // The complement of a negated start lies in the previous block.
        try_word(kComplemented, kWordPair, [](std::uint64_t word) { return -word; });
        try_word(kByteSwapped, kSwappedPair,
                 [](std::uint64_t word) { return std::byteswap(word); });
        break;
      case kDoubleOrMangled:
        try_word(kMangled, kMangledPair, [this](std::uint64_t word) {
          const Address address = os::demangle_pointer(word, pointer_guard_);
          return address <= os::kAddressBits ? address : 0;
        });
        if (!decodes_all_) break;
        try_word(kDouble, kDoublePair, [](std::uint64_t word) -> Address {
          const auto number = std::bit_cast<double>(word);
          // Comparing the bits raises no floating-point exception in the program's thread.
          if (word >> 52 < 1023 + 32 || word >> 52 >= 1023 + 47) return 0;
          const int fraction_bits = 1075 - static_cast<int>(word >> 52);
          return std::countr_zero(word) >= fraction_bits ? static_cast<Address>(number) : 0;
        });
        break;
      default:
        decode_text(pair, begin, visit);
    }
  });
}

void PointerDecoder::decode_text(Address pair, Address begin, Visitor visit) const {
  const auto report = [&](Address address, Address slot, PointerEncoding encoding) {
    if (target_.contains(address)) {
      visit({.address = address, .slot = slot, .encoding = encoding, .is_tagged = false});
    }
  };
  // Most matches are ordinary text, which the most significant digit rules out before parsing.
  const auto is_leading_digit = [this](Address character, Address weight) {
    const Address digit = (os::racy_word_at(character) & 0xff) - '0';
    return digit >= target_.begin / weight && digit <= (target_.end - 1) / weight;
  };
  if (const Address text = pair - kTextPair; text >= begin) {
    if (is_leading_digit(text, kLeadingHexadecimalWeight))
      report(parse_digits(text, kHexadecimalDigits, 16), text, PointerEncoding::kHexadecimalText);
    if (is_leading_digit(text, kLeadingDecimalWeight))
      report(parse_digits(text, kDecimalDigits, 10), text, PointerEncoding::kDecimalText);
  }
  if (const Address text = pair - kSwigPair;
      text >= begin && is_leading_digit(text + kHexadecimalDigits - 2, kLeadingHexadecimalWeight)) {
    report(std::byteswap(parse_digits(text, kHexadecimalDigits, 16)) >> 16, text,
           PointerEncoding::kHexadecimalText);
  }
}

void PointerDecoder::for_each_pointer(Range range, Visitor visit) const {
  for (Address pair = range.begin; pair < range.end; ++pair) {
    if (pairs_.get_buckets_at(pair) != 0) decode_at(pair, range.begin, visit);
  }
}

bool PointerDecoder::is_in_random_data(Address slot, Range readable) const {
  const Range window =
      Range::sized(align_down(slot, kEntropyWindow), kEntropyWindow).clipped_to(readable);
  std::array<std::uint64_t, 4> seen{};
  const std::uint64_t own_tag = os::racy_word_at(slot) & ~os::kAddressBits;
  for (Address at = window.begin; at + sizeof(Address) <= window.end; ++at) {
    const std::uint64_t word = os::racy_word_at(at);
    if (at != slot && target_.contains(word & os::kAddressBits)) {
      const std::uint64_t tag = word & ~os::kAddressBits;
      if (tag == 0 || tag == own_tag) return false;
    }
    seen[word % 256 / 64] |= bit_of(word);
  }
  int distinct_count = 0;
  for (const std::uint64_t bits : seen) distinct_count += std::popcount(bits);
  if (distinct_count < kMinDistinctBytes) return false;

  // With a heap of 1 GiB, about one random kilobyte in a hundred has a match in some encoding.
  int match_count = 0;
  Address last_slot = slot;
  for_each_pointer({window.begin, window.end - (2 * kMaxEncodedSize)},
                   [&](const DecodedPointer& other) {
                     if (other.slot != slot && std::exchange(last_slot, other.slot) != other.slot)
                       ++match_count;
                   });
  return match_count <= 1;
}

}  // namespace gcm
