/*
 * Each kind of EHABI instruction and entry. They describe a function's body, so only prologues and epilogues fail.
 *
 * @architectures arm
 * @shows readelf --unwind "(?s)pop \{r4, r14\}.*pop \{r0, r1\}.*pop \{D8-D9\}.*vsp = vsp \+ 2048.*vsp = r11"
 * @shows readelf --unwind "(?s)vsp = vsp - .*Compact model index: 1.*Personality routine.*cantunwind"
 * @stack leaf in_extab main
 * @cause outside-body no-cfi
 * @no-cause bad-cfi
 * @recovers
 */
#include "../rules/cases.inc"
#include "ehabi.inc"

    .fpu vfpv3-d16

main_calls short_range, by_mask, vectors, large_frame, frame_pointer, in_extab, with_personality, refuses

.macro save registers:vararg
    push {\registers}
    .save {\registers}
.endm

ehabi_function short_range
    save r4, lr
    movs r4, #4
    bl leaf
    pop {r4, pc}
end_ehabi_function short_range

/* As a function with a variable number of arguments starts. */
ehabi_function by_mask
    save r0, r1
    save r5, lr
    movs r5, #5
    bl leaf
    pop {r5, lr}
    add sp, #8
    bx lr
end_ehabi_function by_mask

ehabi_function vectors
    save r4, lr
    vpush {d8, d9}
    .vsave {d8, d9}
    bl leaf
    vpop {d8, d9}
    pop {r4, pc}
end_ehabi_function vectors

ehabi_function large_frame
    save r4, lr
    sub sp, sp, #2048
    .pad #2048
    bl leaf
    add sp, sp, #2048
    pop {r4, pc}
end_ehabi_function large_frame

ehabi_function frame_pointer, arm
    save r11, lr
    add r11, sp, #4
    .setfp r11, sp, #4
    mov r2, #64
    sub sp, sp, r2
    bl leaf
    sub sp, r11, #4
    pop {r11, pc}
end_ehabi_function frame_pointer

/* More than three bytes of instructions do not fit in the index. */
ehabi_function in_extab
    save r6, r8, r10, lr
    vpush {d10}
    .vsave {d10}
    sub sp, #264
    .pad #264
    mov r8, #8
    bl leaf
    add sp, #264
    vpop {d10}
    pop {r6, r8, r10, pc}
end_ehabi_function in_extab

ehabi_function with_personality
    .personality __gxx_personality_v0
    save r4, r5, r6, lr
    movs r6, #6
    bl leaf
    pop {r4, r5, r6, pc}
    .handlerdata
    .word 0
    .text
end_ehabi_function with_personality

ehabi_function refuses
    .cantunwind
    push {r4, lr}
    bl leaf
    pop {r4, pc}
end_ehabi_function refuses

/* Readers know the layout of an entry by this name. Nothing calls it. */
function __gxx_personality_v0
    return_to_caller
end_function __gxx_personality_v0
