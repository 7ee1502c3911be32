/* Converting this number takes glibc's multi-precision arithmetic. */
#include <stdlib.h>

int main(void)
{
    return strtod("1.2345678901234567890123456789e-100", NULL) < 0;
}
