/* Calls that are not calls, a callee that changes a register, and stack switches. There is no main. */
#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

FUNCTION(_start)
    mov $0x11, %ebx
    mov $0x22, %esi
    call reads_pc
    call changes_ebx
    call on_other_stack
    push $0
    call pops_argument
    call before_neighbour
END(_start)

FUNCTION(reads_pc)
    call 1f
1:  pop %eax
    call 2f
2:  mov (%esp), %eax
    add $4, %esp
    call after_reading_pc
    ret
END(reads_pc)

/* For longer than any window of look-ahead would be. */
FUNCTION(changes_ebx)
    mov $200, %ebx
1:  dec %ebx
    jnz 1b
    ret
END(changes_ebx)

FUNCTION(on_other_stack)
    mov %esp, %edx
    mov $stack_end, %esp
    call in_other_stack
    mov %edx, %esp
    ret
END(on_other_stack)

FUNCTION(pops_argument)
    ret $4
END(pops_argument)

FUNCTION(after_reading_pc)
    ret
END(after_reading_pc)

FUNCTION(in_other_stack)
    ret
END(in_other_stack)

FUNCTION(before_neighbour)
    call neighbour
END(before_neighbour)

FUNCTION(neighbour)
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
END(neighbour)

    .bss
    .space 4096
stack_end:
    .space 16
    .section .note.GNU-stack, "", @progbits
