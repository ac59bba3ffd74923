#include "profiler/live_frames.hpp"

#include <unwind.h>

#include <algorithm>
#include <cstdlib>

#include "base/function_ref.hpp"
#include "profiler/own_code.hpp"

namespace gcm::leaks {
namespace {

// DWARF's numbers for rbx, rbp and r12 to r15.
constexpr std::array kCalleeSaved{3, 6, 12, 13, 14, 15};

// More than libc and the dynamic linker put between exit and an exit handler.
constexpr unsigned kFramesWithinExit = 8;

using ContextVisitor = FunctionRef<bool(_Unwind_Context*)>;

// Visits the frames outside this library, innermost first, while `visit` returns true.
void for_each_context(ContextVisitor visit) {
  bool left_library = false;
  const auto step = [&](_Unwind_Context* context) {
    const Address code = _Unwind_GetIP(context);
    left_library |= !is_own_code(code);
    return code != 0 && (!left_library || visit(context));
  };
  ContextVisitor erased = step;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* visitor) {
        return (*static_cast<ContextVisitor*>(visitor))(context) ? _URC_NO_REASON
                                                                 : _URC_END_OF_STACK;
      },
      &erased);
}

}  // namespace

LiveFrames find_live_frames() {
  LiveFrames live;
  unsigned depth = 0;
  bool called_exit = false;
  for_each_context([&](_Unwind_Context* context) {
    if (depth == 0 || called_exit) {
      live.stack_pointer = _Unwind_GetCFA(context);
      std::ranges::transform(kCalleeSaved, live.registers.begin(),
                             [&](int number) { return _Unwind_GetGR(context, number); });
    }
    if (called_exit) return false;
    const Address function = _Unwind_GetRegionStart(context);
    called_exit = function == reinterpret_cast<Address>(&std::exit) ||
                  function == reinterpret_cast<Address>(&std::quick_exit);
    return ++depth < kFramesWithinExit;
  });
  return live;
}

}  // namespace gcm::leaks
