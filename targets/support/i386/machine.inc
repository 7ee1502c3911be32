#include "../x86/instructions.inc"

#define WORD 4
#define ENTRY_CFA_OFFSET 4

#define STACK_POINTER %esp
#define FRAME_POINTER %ebp
#define RESULT %eax
#define SCRATCH0 %ecx
#define SCRATCH1 %edx
#define SAVED0 %ebx
#define SAVED1 %esi
#define SAVED2 %edi
#define SAVED_REGISTERS %ebx, %esi, %edi

#define DWARF_STACK_POINTER 4
#define DWARF_FRAME_POINTER 5
#define DWARF_RETURN_ADDRESS 8
#define DWARF_SCRATCH0 1
#define DWARF_SCRATCH1 2
#define DWARF_SAVED0 3
#define DWARF_SAVED1 6
#define DWARF_SAVED2 7

/* Absolute, so not for position-independent programs. */
.macro address_of to, symbol
    mov $\symbol, \to
.endm

.macro enter_kernel number
    mov $(\number), %eax
    int $0x80
.endm

.macro exit_with_result
    mov %eax, %ebx
    enter_kernel 252
.endm

.macro system_call_body
    open_frame 16
    save_register %ebx, 2
    save_register %esi, 3
    mov 16(%esp), %eax
    mov 20(%esp), %ebx
    mov 24(%esp), %ecx
    mov 28(%esp), %edx
    mov 32(%esp), %esi
    int $0x80
    restore_register %esi, 3
    restore_register %ebx, 2
    close_frame
    ret
.endm
