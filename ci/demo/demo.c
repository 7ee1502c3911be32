/* Ordinary glibc code for `make demo`: lazy binding, a callback, printf's bignums and a regular expression.
 */
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define READING_COUNT 24

static int compare_readings(const void *left, const void *right)
{
    double first = *(const double *)left, second = *(const double *)right;

    return (first > second) - (first < second);
}

static __attribute__((noinline)) void describe_readings(char *text, size_t size)
{
    double readings[READING_COUNT];

    for (int i = 0; i < READING_COUNT; i++)
        readings[i] = (i * 37 % 23 + 1) * 1.7e60 / (i + 3);
    qsort(readings, READING_COUNT, sizeof readings[0], compare_readings);
    snprintf(text, size, "least %.12E, median %G", readings[0], readings[READING_COUNT / 2]);
}

/* A match would make regexec() take 14 KB of stack, more than a sample copies. */
static __attribute__((noinline)) bool are_finite(const char *text)
{
    regex_t pattern;

    if (regcomp(&pattern, "(INF|NAN)$", REG_EXTENDED) != 0)
        return false;

    int status = regexec(&pattern, text, 0, NULL, 0);

    regfree(&pattern);
    return status == REG_NOMATCH;
}

int main(void)
{
    char text[256];

    describe_readings(text, sizeof text);
    printf("%s: %s\n", text, are_finite(text) ? "finite" : "out of range");
    return EXIT_SUCCESS;
}
