#include "platform/x86_64/pointer_filter.hpp"

#include <gtest/gtest.h>

#include <csetjmp>
#include <cstring>
#include <random>
#include <vector>

namespace gcm::os {
namespace {

constexpr Range kTarget = Range::sized(0x12c1'4000'0000, 6 * kGiB);

std::vector<Address> found_by(const auto& filter, Range range) {
  std::vector<Address> found;
  for_each_candidate(filter, range, [&](std::uint64_t word) {
    if (kTarget.contains(word & kAddressBits)) found.push_back(word);
  });
  return found;
}

TEST(Candidates, BothFiltersFindWhatAByteWiseScanFinds) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::size_t size = 8 + (random() % 300);
    std::vector<unsigned char> bytes(size + kScanOverrun + 8);
    for (auto& byte : bytes) byte = random();
    // Some land across or past the end, where they must not count.
    for (int planted = 0; planted < 6; ++planted) {
      const std::uint64_t word = (kTarget.begin + (random() % kTarget.size())) | random() << 47;
      std::memcpy(&bytes[random() % (size + 8)], &word, sizeof word);
    }
    const Range range = Range::sized(address_of(bytes.data()), size);
    std::vector<Address> expected;
    for (Address at = range.begin; at + 8 <= range.end; ++at) {
      if (kTarget.contains(racy_word_at(at) & kAddressBits)) expected.push_back(racy_word_at(at));
    }
    ASSERT_EQ(found_by(Sse2Filter(Signature(kTarget)), range), expected);
    if (has_avx2()) {
      ASSERT_EQ(found_by(Avx2Filter(Signature(kTarget)), range), expected);
    }
  }
}

TEST(Candidates, FindsTheStackPointerThatSetjmpMangled) {
  std::array<std::jmp_buf, 2> buffers{};
  ASSERT_EQ(_setjmp(buffers[0]), 0);
  const Range frame{address_of(&buffers) - 4096, address_of(&buffers) + 1};
  const Range registers = Range::sized(address_of(&buffers), 64);
  const Address saved = Signature::unmangle(buffers[0][0].__jmpbuf[6]);
  ASSERT_TRUE(frame.contains(saved));
  bool found = false;
  for_each_candidate(Sse2Filter(Signature(frame)), registers,
                     [&](std::uint64_t word) { found |= word == saved; });
  EXPECT_TRUE(found);
}

}  // namespace
}  // namespace gcm::os
