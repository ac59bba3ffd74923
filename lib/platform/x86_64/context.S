// context.hpp declares and explains these functions.

#include <sys/syscall.h>

// context.hpp checks these or has the same values.
#define GREGS 40
#define FPREGS 224
#define RED_ZONE 128
#define RESUME_MASK 56
#define RESUME_IDLE_STATE 64
#define RESUME_SIZE 80
#define STUB_COUNT 256
#define STUB_SIZE 16
// Offset, in an XSAVE area on a signal frame, of the mask of saved features.
#define SAVED_FEATURES 472

.macro label name
  .globl \name
  .hidden \name
\name:
.endm

.macro function name
  .type \name, @function
  label \name
.endm

  .text

function gcm_call_with_registers_saved
  .cfi_startproc
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %\register, 0
  .endr
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  test %rdx, %rdx
  cmovnz %rdx, %rsp
  and $-16, %rsp
  mov %rsi, %rax
  mov %rbp, %rsi
  // A thread that the body starts would inherit them, and keep them on its stack for ever.
  .irp register, ebx, r12d, r13d, r14d, r15d
  xor %\register, %\register
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  pxor %xmm\n, %xmm\n
  .endr
  call *%rax
  // The body's leftovers would look like roots in later cycles.
  .irp register, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d
  xor %\register, %\register
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  pxor %xmm\n, %xmm\n
  .endr
  mov %rbp, %rsp
  .cfi_def_cfa_register %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .cfi_adjust_cfa_offset -8
  .cfi_restore %\register
  .endr
  ret
  .cfi_endproc

// DW_CFA_expression: DWARF register `number` is saved in slot `slot` of the context at rsp.
.macro saved_in_context number, slot
  .cfi_escape 0x10, \number, 3, 0x77, ((GREGS + 8 * \slot) & 0x7f) | 0x80, (GREGS + 8 * \slot) >> 7
.endm

.macro frame_is_context
  // DW_CFA_def_cfa_expression: the saved rsp, in slot 15.
  .cfi_escape 0x0f, 4, 0x77, ((GREGS + 120) & 0x7f) | 0x80, (GREGS + 120) >> 7, 0x06
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  saved_in_context \n, (\n - 8)
  .endr
  saved_in_context 5, 8
  saved_in_context 4, 9
  saved_in_context 6, 10
  saved_in_context 3, 11
  saved_in_context 1, 12
  saved_in_context 0, 13
  saved_in_context 2, 14
  saved_in_context 7, 15
  saved_in_context 16, 16
.endm

  .cfi_startproc simple
  .cfi_signal_frame
  frame_is_context
  nop  // Unwinders look one byte before a return address.
function gcm_return_from_signal
  movq $SYS_rt_sigreturn, %rax
  syscall

function gcm_resume_at_syscall
  mov %rdi, %rsp
  mov FPREGS(%rsp), %rcx
  mov SAVED_FEATURES(%rcx), %eax
  mov SAVED_FEATURES + 4(%rcx), %edx
  xrstor64 (%rcx)
  // Without an alternate stack, the frame overwrites the end of the XSAVE area.
  mov GREGS + 8 * 15(%rsp), %rdi
  sub $(RED_ZONE + RESUME_SIZE), %rdi
  mov %rdi, %r11
  mov $(RESUME_SIZE / 8), %ecx
  rep movsq
  pushq GREGS + 8 * 17(%rsp)
  popfq
  mov GREGS + 8 * 0(%rsp), %r8
  mov GREGS + 8 * 1(%rsp), %r9
  mov GREGS + 8 * 4(%rsp), %r12
  mov GREGS + 8 * 5(%rsp), %r13
  mov GREGS + 8 * 6(%rsp), %r14
  mov GREGS + 8 * 7(%rsp), %r15
  mov GREGS + 8 * 10(%rsp), %rbp
  mov GREGS + 8 * 11(%rsp), %rbx
  mov %r11, %rsp
  .cfi_endproc

  .cfi_startproc
  .cfi_def_cfa_offset RED_ZONE + RESUME_SIZE
  .cfi_offset %rip, -(RED_ZONE + 8)
  mov $2, %edi  // SIG_SETMASK
  lea RESUME_MASK(%rsp), %rsi
  mov $0, %edx
  mov $8, %r10d
  mov $SYS_rt_sigprocmask, %eax
  syscall
label gcm_resumed_call_begin
  .set slot, 0
  .irp register, rdi, rsi, rdx, r10, rax
  mov 8 * slot(%rsp), %\register
  .set slot, slot + 1
  .endr
  syscall
label gcm_resumed_call_end
  mov RESUME_IDLE_STATE(%rsp), %rcx
  jrcxz 1f
  mov %rdi, (%rsp)
  mov %rcx, %rdi
  call gcm_leave_idle_state
  mov (%rsp), %rdi
1:
  lea RESUME_SIZE - 8(%rsp), %rsp
  .cfi_def_cfa_offset RED_ZONE + 8
  ret $RED_ZONE
  .cfi_endproc

function gcm_leave_idle_state
  .cfi_startproc
  .irp register, rax, rdx, rsi, r10, rdi
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
1:
  mov (%rsp), %rdi
  mov (%rdi), %eax
  test %eax, %eax
  jz 3f
  cmp gcm_suspend_epoch(%rip), %eax
  je 2f
  xor %ecx, %ecx
  lock cmpxchg %ecx, (%rdi)
  jmp 1b
2:
  lea gcm_suspend_epoch(%rip), %rdi
  mov $128, %esi  // FUTEX_WAIT_PRIVATE
  mov %eax, %edx
  xor %r10d, %r10d
  mov $SYS_futex, %eax
  syscall
  jmp 1b
3:
  .irp register, rdi, r10, rsi, rdx, rax
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  ret
  .cfi_endproc

  .balign STUB_SIZE
function gcm_handler_stubs
  .cfi_startproc
  .set index, 0
  .rept STUB_COUNT
  mov $index, %ecx
  jmp 1f
  .balign STUB_SIZE
  .set index, index + 1
  .endr
1:
  mov %rsp, %r8
  .irp register, rdi, rsi, rdx
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  call gcm_enter_program_handler
  mov %rax, %r11
  mov %rdx, %rcx
  .irp register, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  add %rcx, %rsi
  add %rcx, %rdx
  add %rcx, %rsp
  xor %eax, %eax
  jmp *%r11
  .cfi_endproc

function gcm_restartable_syscall
  .cfi_startproc
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %rbx, 0
  mov %rdi, %rbx
  mov (%rsi), %rdi
  mov 16(%rsi), %rdx
  mov 24(%rsi), %r10
  mov 32(%rsi), %r8
  mov 40(%rsi), %r9
  mov 8(%rsi), %rsi
  mov %rbx, %rax
  syscall
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc

  .section .note.GNU-stack, "", @progbits
