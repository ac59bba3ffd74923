// The marker's filter. For each 32 bytes it finds, without a branch, the aligned words that point
// into the heap directly or as an offset from their own address. All rarer forms of pointer share
// one multi-pattern search for byte pairs (Teddy, as in Hyperscan), whose matches the caller
// decodes.
#pragma once

#include <immintrin.h>

#include <array>
#include <bit>
#include <cstdint>

#include "platform/x86_64/byte_pair_table.hpp"
#include "platform/x86_64/word.hpp"

namespace gcm::os {

// Where a scan appends. It may write three words beyond what it appends.
struct ScanOutput {
  Address* pointers;
  Address* offset_targets;
};

// `origin` is the address that the program knows the bytes at `range.begin` by. An offset counts if
// it is not zero and its target has no bit of `alignment_mask` set.
struct ScanInput {
  Range range;
  Address origin;
  Address alignment_mask;
};

// In an aligned word, the byte at which the pair of a plain pointer starts.
inline constexpr unsigned kPlainPairOffset = 4;

// The reference implementation, for processors without AVX2.
class ScalarScanner {
 public:
  ScalarScanner(Range heap, const BytePairTable& pairs) : heap_(heap), pairs_(pairs) {}

  // Calls `on_pairs(address, mask)` for matches within the 32 bytes from `address`, except for
  // those of the plain pointers that it appends.
  template <bool FindsOffsets>
  void scan(const ScanInput& input, ScanOutput& output, const auto& on_pairs) const {
    for (Address at = input.range.begin; at < input.range.end; at += sizeof(Address)) {
      const std::uint64_t word = racy_word_at(at);
      const std::size_t left = input.range.end - at;
      std::uint32_t mask = 0;
      for (unsigned byte = 0; byte < std::min(left, sizeof word); ++byte) {
        mask |= pairs_.get_buckets_at(at + byte) != 0 ? 1U << byte : 0;
      }
      if (left >= sizeof word && heap_.contains(word)) {
        *output.pointers++ = word;
        mask &= ~(1U << kPlainPairOffset);
      }
      const Address target = word + input.origin + (at - input.range.begin);
      if (FindsOffsets && left >= sizeof word && word != 0 && heap_.contains(target) &&
          (target & input.alignment_mask) == 0) {
        *output.offset_targets++ = target;
      }
      if (mask != 0) on_pairs(at, mask);
    }
  }

 private:
  Range heap_;
  const BytePairTable& pairs_;
};

class Avx2Scanner {
 public:
  [[gnu::target("avx2")]] Avx2Scanner(Range heap, const BytePairTable& pairs)
      : first_low_(load_table(pairs.nibbles[0])),
        first_high_(load_table(pairs.nibbles[1])),
        second_low_(load_table(pairs.nibbles[2])),
        second_high_(load_table(pairs.nibbles[3])),
        bias_(broadcast(kSignBit - heap.begin)),
        limit_(broadcast(kSignBit + heap.size())) {}

  template <bool FindsOffsets>
  [[gnu::target("avx2,bmi,bmi2"), gnu::no_sanitize_thread]] void scan(const ScanInput& input,
                                                                      ScanOutput& output,
                                                                      const auto& on_pairs) const {
    const __m256i zero = _mm256_setzero_si256();
    const __m256i alignment_mask = broadcast(input.alignment_mask);
    __m256i slots = _mm256_add_epi64(broadcast(input.origin), _mm256_setr_epi64x(0, 8, 16, 24));
    Address at = input.range.begin;
    for (auto left = static_cast<std::ptrdiff_t>(input.range.size()); left > 0;
         left -= 32, at += 32) {
      const __m256i words = load(at);
      const unsigned byte_count = std::min<std::ptrdiff_t>(left, 32);
      const unsigned lane_count = byte_count / sizeof(Address);

      const __m256i is_pointer = is_in_heap(words);
      const unsigned pointer_lanes = _bzhi_u32(get_lanes(is_pointer), lane_count);
      output.pointers = append(output.pointers, words, pointer_lanes);

      if constexpr (FindsOffsets) {
        const __m256i targets = _mm256_add_epi64(words, slots);
        const __m256i is_aligned =
            _mm256_cmpeq_epi64(_mm256_and_si256(targets, alignment_mask), zero);
        const __m256i is_offset = _mm256_andnot_si256(
            _mm256_cmpeq_epi64(words, zero), _mm256_and_si256(is_in_heap(targets), is_aligned));
        output.offset_targets =
            append(output.offset_targets, targets, _bzhi_u32(get_lanes(is_offset), lane_count));
        slots = _mm256_add_epi64(slots, broadcast(32));
      }

      const __m256i buckets = _mm256_and_si256(look_up(words, first_low_, first_high_),
                                               look_up(load(at + 1), second_low_, second_high_));
      const std::uint32_t ignored =
          _mm256_movemask_epi8(_mm256_cmpeq_epi8(buckets, zero)) | kPlainPairBits[pointer_lanes];
      if (const std::uint32_t mask = _bzhi_u32(~ignored, byte_count); mask != 0) [[unlikely]] {
        on_pairs(at, mask);
      }
    }
  }

 private:
  // Adding it turns a signed comparison into an unsigned one.
  static constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

  // For each set of lanes, the permutation that moves them to the front.
  alignas(32) static constexpr auto kCompressions = [] {
    std::array<std::array<std::uint32_t, 8>, 16> permutations{};
    for (unsigned lanes = 0; lanes < permutations.size(); ++lanes) {
      for (unsigned half = 0, count = 0; half < 8; ++half) {
        if ((lanes >> (half / 2) & 1) != 0) permutations[lanes][count++] = half;
      }
    }
    return permutations;
  }();

  static constexpr auto kPlainPairBits = [] {
    std::array<std::uint32_t, 16> bits{};
    for (unsigned lanes = 0; lanes < bits.size(); ++lanes) {
      for (unsigned lane = 0; lane < 4; ++lane) {
        bits[lanes] |= (lanes >> lane & 1) << ((8 * lane) + kPlainPairOffset);
      }
    }
    return bits;
  }();

  [[gnu::target("avx2"), gnu::no_sanitize_thread]] static __m256i load(Address at) {
    return _mm256_loadu_si256(pointer_to<__m256i>(at));
  }
  [[gnu::target("avx2")]] static __m256i load_table(const BytePairTable::Nibbles& table) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(pointer_to<__m128i>(address_of(&table))));
  }
  [[gnu::target("avx2")]] static __m256i broadcast(std::uint64_t word) {
    return _mm256_set1_epi64x(static_cast<long long>(word));
  }
  [[gnu::target("avx2")]] static unsigned get_lanes(__m256i mask) {
    return _mm256_movemask_pd(_mm256_castsi256_pd(mask));
  }
  [[gnu::target("avx2")]] static __m256i look_up(__m256i bytes, __m256i low, __m256i high) {
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    return _mm256_and_si256(
        _mm256_shuffle_epi8(low, _mm256_and_si256(bytes, nibble)),
        _mm256_shuffle_epi8(high, _mm256_and_si256(_mm256_srli_epi16(bytes, 4), nibble)));
  }
  [[gnu::target("avx2")]] static Address* append(Address* output, __m256i words, unsigned lanes) {
    const __m256i permutation = load(address_of(&kCompressions[lanes]));
    _mm256_storeu_si256(pointer_to<__m256i>(address_of(output)),
                        _mm256_permutevar8x32_epi32(words, permutation));
    return output + std::popcount(lanes);
  }
  [[nodiscard, gnu::target("avx2")]] __m256i is_in_heap(__m256i words) const {
    return _mm256_cmpgt_epi64(limit_, _mm256_add_epi64(words, bias_));
  }

  __m256i first_low_;
  __m256i first_high_;
  __m256i second_low_;
  __m256i second_high_;
  __m256i bias_;
  __m256i limit_;
};

}  // namespace gcm::os
