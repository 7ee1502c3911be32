/*
 * Each linker lays out segments, PLTs and unwind tables in its own way, for each kind of executable.
 *
 * @vary linker linkage
 * @selection[!arm|ppc64le|s390x] pairs
 * @shows[gold] readelf --notes "gold version"
 * @shows[lld] readelf --string-dump=.comment LLD
 * @shows[mold] readelf --string-dump=.comment mold
 * @shows[pie|static-pie] readelf --file-header "Type: +DYN"
 * @shows[nopie|static] readelf --file-header "Type: +EXEC"
 * @shows[pie|nopie] readelf --segments INTERP
 * @lacks[static|static-pie] readelf --segments INTERP
 * @stack ... parse main
 */
#include <stdlib.h>

#include "target.h"

FRAME static long parse(const char *text)
{
    return HOLDING_PATTERNS(strtol(text, NULL, 10));
}

int main(void)
{
    return HOLDING_PATTERNS(parse("42")) != 42;
}
