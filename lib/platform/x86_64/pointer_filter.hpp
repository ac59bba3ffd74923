// Finds the words in memory that may point into a target range: at any byte offset, with any tag
// in the top 17 bits, or mangled by glibc. Only high bits are compared, so callers check the rest.
#pragma once

#include <immintrin.h>

#include <bit>
#include <cstdint>

#include "base/range.hpp"
#include "platform/glibc/pointer_mangling.hpp"
#include "platform/x86_64/word.hpp"

namespace gcm::os {

// What pointers into a range have in common.
struct Signature {
  explicit Signature(Range target)
      : high_first(static_cast<std::int16_t>(target.begin >> 32)),
        high_span(static_cast<std::int16_t>(((target.end - 1) >> 32) - high_first)),
        mangled_mask(
            std::rotl(~Address{0} << std::bit_width(target.begin ^ target.end), kPointerRotation)),
        mangled_bits(mangle_pointer(target.begin, get_pointer_guard()) & mangled_mask) {}

  static Address unmangle(std::uint64_t word) {
    return demangle_pointer(word, get_pointer_guard());
  }

  std::int16_t high_first;  // Bits 32 to 46.
  std::int16_t high_span;
  std::uint64_t mangled_mask;
  std::uint64_t mangled_bits;
};

// A filter answers for the 32 byte offsets from `at`, one bit each.
class Sse2Filter {
 public:
  explicit Sse2Filter(const Signature& signature)
      : first_(_mm_set1_epi16(signature.high_first)),
        span_(_mm_set1_epi16(signature.high_span)),
        signature_(signature) {}

  [[nodiscard]] std::uint32_t plain(Address at) const { return half(at) | half(at + 16) << 16; }

  [[nodiscard]] std::uint32_t mangled(Address at) const {
    std::uint32_t found = 0;
    for (unsigned offset = 0; offset < 32; offset += sizeof(Address)) {
      if ((racy_word_at(at + offset) & signature_.mangled_mask) == signature_.mangled_bits) {
        found |= 1U << offset;
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::uint32_t half(Address at) const {
    return (lanes(at + 4) & 0x5555) | (lanes(at + 5) & 0xaaaa);
  }

  [[nodiscard, gnu::no_sanitize_thread]] std::uint32_t lanes(Address at) const {
    const __m128i high =
        _mm_and_si128(_mm_loadu_si128(pointer_to<__m128i>(at)), _mm_set1_epi16(0x7fff));
    const __m128i excess = _mm_subs_epu16(_mm_sub_epi16(high, first_), span_);
    return _mm_movemask_epi8(_mm_cmpeq_epi16(excess, _mm_setzero_si128()));
  }

  __m128i first_;
  __m128i span_;
  Signature signature_;
};

class Avx2Filter {
 public:
  [[gnu::target("avx2")]] explicit Avx2Filter(const Signature& signature)
      : first_(_mm256_set1_epi16(signature.high_first)),
        span_(_mm256_set1_epi16(signature.high_span)),
        mangled_mask_(_mm256_set1_epi64x(static_cast<long long>(signature.mangled_mask))),
        mangled_bits_(_mm256_set1_epi64x(static_cast<long long>(signature.mangled_bits))) {}

  [[nodiscard, gnu::target("avx2")]] std::uint32_t plain(Address at) const {
    return (lanes(at + 4) & 0x5555'5555) | (lanes(at + 5) & 0xaaaa'aaaa);
  }

  [[nodiscard, gnu::target("avx2"), gnu::no_sanitize_thread]] std::uint32_t mangled(
      Address at) const {
    const __m256i words =
        _mm256_and_si256(_mm256_loadu_si256(pointer_to<__m256i>(at)), mangled_mask_);
    return _mm256_movemask_epi8(_mm256_cmpeq_epi64(words, mangled_bits_)) & 0x0101'0101;
  }

 private:
  [[nodiscard, gnu::target("avx2"), gnu::no_sanitize_thread]] std::uint32_t lanes(
      Address at) const {
    const __m256i high =
        _mm256_and_si256(_mm256_loadu_si256(pointer_to<__m256i>(at)), _mm256_set1_epi16(0x7fff));
    const __m256i excess = _mm256_subs_epu16(_mm256_sub_epi16(high, first_), span_);
    return _mm256_movemask_epi8(_mm256_cmpeq_epi16(excess, _mm256_setzero_si256()));
  }

  __m256i first_;
  __m256i span_;
  __m256i mangled_mask_;
  __m256i mangled_bits_;
};

// Calls `visit(word)` for each candidate that lies wholly within `range`. Mangled pointers count
// at multiples of eight from its start.
template <typename Filter, typename Visitor>
void for_each_candidate(const Filter& filter, Range range, const Visitor& visit) {
  // `starts` counts the offsets at which a whole word still fits.
  auto starts = static_cast<std::ptrdiff_t>(range.size()) - 7;
  for (Address at = range.begin; starts > 0; starts -= 32, at += 32) {
    const auto within =
        static_cast<std::uint32_t>((1ULL << std::min<std::ptrdiff_t>(starts, 32)) - 1);
    std::uint64_t found = (filter.plain(at) & within) | std::uint64_t{filter.mangled(at) & within}
                                                            << 32;
    for (; found != 0; found &= found - 1) {
      const unsigned bit = std::countr_zero(found);
      std::uint64_t word = racy_word_at(at + (bit % 32));
      if (bit >= 32) [[unlikely]] {
        word = Signature::unmangle(word);
      }
      visit(word);
    }
  }
}

}  // namespace gcm::os
