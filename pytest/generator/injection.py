"""A handler of SIGILL that makes it look as if the trap had been a call, as Go's preemption does."""

from dataclasses import dataclass

# Holds the address of the function to call.
TARGET_WORD = ".Linjected"
# SA_SIGINFO, and on x86 SA_RESTORER too.
FLAGS, FLAGS_WITH_RESTORER = 0x4, 0x4000004


@dataclass(frozen=True)
class Injector:
    action: str  # the words of the kernel's struct sigaction
    install: str  # rt_sigaction(SIGILL, action, NULL, 8)
    handler: str  # a leaf that changes no callee-saved register; its offsets are those of ucontext_t
    restorer: str = "nop"


INJECTORS = {
    "aarch64": Injector(
        f"handler, {FLAGS}, 0, 0",
        "mov x0, #4; adr x1, .Laction; mov x2, #0; mov x3, #8; mov x8, #134; svc #0",
        f"ldr x0, [x2, #440]; add x0, x0, #4; str x0, [x2, #424];"
        f" ldr x0, {TARGET_WORD}; str x0, [x2, #440]; ret",
    ),
    "arm": Injector(
        f"handler, {FLAGS}, 0, 0, 0",
        "mov r0, #4; movw r1, #:lower16:.Laction; movt r1, #:upper16:.Laction; mov r2, #0; mov r3, #8;"
        " mov r7, #174; svc #0",
        f"ldr r0, [r2, #92]; add r0, r0, #4; str r0, [r2, #88]; movw r0, #:lower16:{TARGET_WORD};"
        f" movt r0, #:upper16:{TARGET_WORD}; ldr r0, [r0]; str r0, [r2, #92]; bx lr",
    ),
    "i386": Injector(
        f"handler, {FLAGS_WITH_RESTORER}, restorer, 0, 0",
        "mov $4, %ebx; mov $.Laction, %ecx; mov $0, %edx; mov $8, %esi; mov $174, %eax; int $0x80",
        "mov 12(%esp), %edx; subl $4, 48(%edx); mov 48(%edx), %ecx; mov 76(%edx), %eax; add $2, %eax;"
        f" mov %eax, (%ecx); mov {TARGET_WORD}, %eax; mov %eax, 76(%edx); ret",
        "mov $173, %eax; int $0x80",
    ),
    "ppc64le": Injector(
        f"handler, {FLAGS}, 0, 0",
        "li 3, 4; lis 4, .Laction@ha; addi 4, 4, .Laction@l; li 5, 0; li 6, 8; li 0, 173; sc",
        f"ld 3, 488(5); addi 3, 3, 4; std 3, 520(5); lis 3, {TARGET_WORD}@ha; ld 3, {TARGET_WORD}@l(3);"
        " std 3, 488(5); blr",
    ),
    "riscv64": Injector(
        f"handler, {FLAGS}, 0, 0",
        "li a0, 4; lla a1, .Laction; li a2, 0; li a3, 8; li a7, 134; ecall",
        f"ld a0, 176(a2); addi a0, a0, 4; sd a0, 184(a2); ld a0, {TARGET_WORD}; sd a0, 176(a2); ret",
    ),
    # The signal comes with the address of the next instruction.
    "s390x": Injector(
        f"handler, {FLAGS}, 0, 0",
        "lghi %r2, 4; larl %r3, .Laction; lghi %r4, 0; lghi %r5, 8; svc 174",
        f"lg %r2, 48(%r4); stg %r2, 168(%r4); lgrl %r2, {TARGET_WORD}; stg %r2, 48(%r4); br %r14",
    ),
    "x86_64": Injector(
        f"handler, {FLAGS_WITH_RESTORER}, restorer, 0",
        "mov $4, %edi; mov $.Laction, %esi; mov $0, %edx; mov $8, %r10d; mov $13, %eax; syscall",
        "subq $8, 160(%rdx); mov 160(%rdx), %rcx; mov 168(%rdx), %rax; add $2, %rax;"
        f" mov %rax, (%rcx); mov {TARGET_WORD}, %rax; mov %rax, 168(%rdx); ret",
        "mov $15, %eax; syscall",
    ),
}
