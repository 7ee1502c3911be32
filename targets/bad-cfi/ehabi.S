/*
 * The planted faults that EHABI can express, one in each variant. It has one row for a whole function, so it has
 * no stale rule and no second epilogue.
 *
 * @architectures arm
 * @variants push probe slot distant twin
 * @planted[push] push_start push_end
 * @blamed-instructions[push] push_start push_end
 * @planted[probe] probe_start probe_end
 * @blamed-instructions[probe] probe_start probe_end
 * @planted[slot] slot_start slot_end
 * @blamed-instructions[slot] slot_start slot_end
 * @planted[distant] distant_start distant_end
 * @blamed-instructions[distant] distant_start distant_end
 * @cause outside-body
 * @no-cause[twin] bad-cfi no-cfi
 * @recovers[twin]
 */
#include "../rules/cases.inc"
#include "ehabi.inc"

main_calls pushes, probes, saves_three, uses_frame_pointer

ehabi_function pushes
    push {r4, lr}
    .save {r4, lr}
    push {r0, r1}
#ifndef VARIANT_PUSH
    .pad #8
#endif
push_start:
    movs r4, #1
    bl leaf
    pop {r0, r1}
push_end:
    pop {r4, pc}
end_ehabi_function pushes

/* A loop moves SP, so only a frame pointer can describe the frame. */
ehabi_function probes
    push {r7, lr}
    .save {r7, lr}
    mov r7, sp
#ifndef VARIANT_PROBE
    .setfp r7, sp
#endif
    sub r2, sp, #1200
    sub sp, #400
probe_start:
    sub sp, #400
    str r2, [sp]
    cmp sp, r2
    bne probe_start
    bl leaf
    mov sp, r7
probe_end:
    pop {r7, pc}
end_ehabi_function probes

/* The fault shows once r5 no longer has the caller's value. */
ehabi_function saves_three
    push {r4, r5, r6, lr}
#ifdef VARIANT_SLOT
    .save {r4, r6, r8, lr}
#else
    .save {r4, r5, r6, lr}
#endif
    movs r5, #5
slot_start:
    movs r6, #6
    bl leaf
    pop {r4, r5, r6, pc}
slot_end:
end_ehabi_function saves_three

ehabi_function uses_frame_pointer
    push {r7, lr}
    .save {r7, lr}
    mov r7, sp
    .setfp r7, sp
    bl leaves_it_alone
    pop {r7, pc}
end_ehabi_function uses_frame_pointer

begin_case leaves_it_alone
    call_to saves_frame_pointer
end_case leaves_it_alone

/* The unwind fails only two frames further out. */
ehabi_function saves_frame_pointer
    push {r3, r4, r7, lr}
#ifdef VARIANT_DISTANT
    .save {r4, r7, r12, lr}
#else
    .save {r3, r4, r7, lr}
#endif
    movs r7, #7
distant_start:
    bl leaf
    pop {r3, r4, r7, pc}
distant_end:
end_ehabi_function saves_frame_pointer
