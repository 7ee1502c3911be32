/* Conversions that run glibc's bignum assembly, and a call into libm. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    char text[64];

    (void)arguments;
    snprintf(text, sizeof text, "%.20e", exp(count * 90.5));
    return strtod(text, NULL) < 1;
}
