/*
 * Real library code: formatting and parsing, which reach glibc's string and bignum assembly.
 *
 * @toolchain pie static
 * @vary libc
 * @record --stack-size 16384
 * @stack ... format_numbers main
 * @stack ... parse_numbers main
 * @stack ... format_time main
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "target.h"

FRAME static int format_numbers(char *text, size_t size)
{
    return snprintf(text, size, "%ld %#x %-6s %.20e %a", opaque(-42), 255, "word", 1.25e40, 0.75);
}

FRAME static int parse_numbers(const char *text)
{
    long number;
    unsigned mask;
    char word[8];
    int end = 0;
    if (sscanf(text, "%ld %x %7[a-z]%n", &number, &mask, word, &end) != 3)
        return 0;
    return number == -42 && strtod(text + end, NULL) > 1e40;
}

FRAME static int format_time(char *text, size_t size)
{
    struct tm moment = {.tm_year = 100, .tm_mon = 1, .tm_mday = 29};
    return strftime(text, size, "%F %b %R", &moment) && strstr(text, "Feb");
}

int main(void)
{
    char text[128];
    return !format_numbers(text, sizeof text) || !parse_numbers(text) || !format_time(text, sizeof text);
}
