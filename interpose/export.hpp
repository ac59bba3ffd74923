#pragma once

#include "base/range.hpp"

#define GCM_EXPORT [[gnu::visibility("default")]]

// Another name for `target`, an exported C function of this file.
#define GCM_ALIAS(name, target) \
  [[gnu::visibility("default"), gnu::alias(#target), gnu::copy(target)]] decltype(target) name

// Only in an exported function, or one that is always inlined into it.
#define GCM_CALLER gcm::address_of(__builtin_return_address(0))
