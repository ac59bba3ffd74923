// Canaries from a site that leaks survive behind each encoding, in static data and in the heap.
#include "case.h"

enum encoding {
  RIGHT_2_TAGGED,
  RIGHT_3,
  FIXNUM,
  LEFT_4,
  LEFT_16,
  COMPLEMENTED,
  NEGATED,
  SWAPPED,
  DOUBLE,
  DIGITS,
  HEXADECIMAL,
  DECIMAL,
  SWIG,
  OFFSET,
  BEFORE_8,
  BEFORE_24,
  ENCODING_COUNT
};
constexpr size_t COUNT = 16 * ENCODING_COUNT;

typedef union {
  uint64_t word;
  double number;
  char text[32];
} slot_t;

OPAQUE void store_canary(slot_t* slot, size_t id) {
  const uint64_t address = (uintptr_t)allocate_canary(id);
  switch ((enum encoding)(id % ENCODING_COUNT)) {
    case RIGHT_2_TAGGED:
      slot->word = address >> 2 | 1UL << 62;
      break;
    case RIGHT_3:
      slot->word = address >> 3;
      break;
    case FIXNUM:
      slot->word = address << 1 | 1;
      break;
    case LEFT_4:
      slot->word = address << 4 | 15;
      break;
    case LEFT_16:
      slot->word = address << 16 | 0x1234;
      break;
    case COMPLEMENTED:
      slot->word = ~address;
      break;
    case NEGATED:
      slot->word = -address;
      break;
    case SWAPPED:
      slot->word = __builtin_bswap64(address);
      break;
    case DOUBLE:
      slot->number = (double)address;
      break;
    case DIGITS:
      slot->word = (address & 0x3fff'ffff) | address >> 30 << 32;
      break;
    case HEXADECIMAL:
      sprintf(slot->text, "%#lx", address);
      break;
    case DECIMAL:
      sprintf(slot->text, "%lu", address);
      break;
    case SWIG:
      sprintf(slot->text, "%016lx_p_int", __builtin_bswap64(address));
      break;
    case OFFSET:
      slot->word = address - (uintptr_t)slot;
      break;
    case BEFORE_8:
      slot->word = address - 8;
      break;
    default:
      slot->word = address - 24;
  }
}

static uint64_t decode(const slot_t* slot, size_t id) {
  const uint64_t word = slot->word;
  switch ((enum encoding)(id % ENCODING_COUNT)) {
    case RIGHT_2_TAGGED:
      return word << 2;
    case RIGHT_3:
      return word << 3;
    case FIXNUM:
      return word >> 1;
    case LEFT_4:
      return word >> 4;
    case LEFT_16:
      return word >> 16;
    case COMPLEMENTED:
      return ~word;
    case NEGATED:
      return -word;
    case SWAPPED:
      return __builtin_bswap64(word);
    case DOUBLE:
      return (uint64_t)slot->number;
    case DIGITS:
      return (word & 0xffff'ffff) | word >> 32 << 30;
    case HEXADECIMAL:
      return strtoul(slot->text, nullptr, 16);
    case DECIMAL:
      return strtoul(slot->text, nullptr, 10);
    case SWIG:
      return __builtin_bswap64(strtoul(slot->text, nullptr, 16));
    case OFFSET:
      return word + (uintptr_t)slot;
    case BEFORE_8:
      return word + 8;
    default:
      return word + 24;
  }
}

int main() {
  static slot_t in_data[COUNT];
  slot_t* tables[] = {in_data, calloc(COUNT, sizeof(slot_t))};
  MUST(tables[1]);
  leak_bytes(32 * MIB);
  for (size_t id = 0; id < 2 * COUNT; id++) store_canary(&tables[id / COUNT][id % COUNT], id);
  leak_bytes(LEAK_BYTES);
  for (size_t id = 0; id < 2 * COUNT; id++)
    check_canary((void*)decode(&tables[id / COUNT][id % COUNT], id), id);
}
