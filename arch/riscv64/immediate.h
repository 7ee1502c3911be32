/* RISC-V scatters an immediate's bits. Layouts are from the unprivileged ISA manual, RV32I and "C". */
#ifndef UNWINDIFF_ARCH_RISCV64_IMMEDIATE_H
#define UNWINDIFF_ARCH_RISCV64_IMMEDIATE_H

#include <stdint.h>
#include <string.h>

/* A layout ends at bit 0. Its base-36 digits say where each bit goes, and a leading - makes one the sign. */
#define LAYOUT_JUMP "-ka987654321bjihgfedc............"
#define LAYOUT_BRANCH "-ca98765.............4321b......."
#define LAYOUT_SHORT_JUMP "-b498a673215.."
#define LAYOUT_SHORT_BRANCH "-843...76215.."

static inline int64_t immediate(uint32_t word, const char *layout)
{
    int64_t value = 0;

    for (const char *digit = layout + strlen(layout) - 1; digit >= layout; digit--, word >>= 1)
        if (*digit >= '0' && (word & 1)) {
            int64_t weight = INT64_C(1) << (*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);

            value += *layout == '-' && digit == layout + 1 ? -weight : weight;
        }
    return value;
}

#endif
