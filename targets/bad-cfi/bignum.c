/*
 * Converting long numbers runs glibc's bignum assembly, some of which pushes registers under an empty FDE.
 * That depends on glibc's version, so no claim asks for a fault.
 * The static build has the symbols that show where it went, and the dynamic one takes in-process unwinders.
 *
 * @toolchain static pie
 * @unless pie !x86_64
 * @stack ... parse main
 * @reaches[static] __mpn_mul_1 __mpn_lshift __mpn_submul_1
 */
#include <stdlib.h>

#include "target.h"

static FRAME double parse(const char *text)
{
    return strtod(text, NULL);
}

int main(void)
{
    double large = parse("1.2345678901234567890123456789012345678901234567890e150");
    double small = parse("1.2345678901234567890123456789012345678901234567890e-150");

    return !(large > 1e150 && small < 2e-150);
}
