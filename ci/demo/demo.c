/* Ordinary glibc code for `make demo`: lazy binding, a callback, printf's bignums and a regular expression.
 */
#include <regex.h>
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
        readings[i] = (i * 37 % 23 + 1) * 1.7e19 / (i + 3);
    qsort(readings, READING_COUNT, sizeof readings[0], compare_readings);
    snprintf(text, size, "least %.3f, median %g", readings[0], readings[READING_COUNT / 2]);
}

static __attribute__((noinline)) int print_exponent(const char *text)
{
    regex_t pattern;
    regmatch_t matches[2];

    if (regcomp(&pattern, "e\\+([0-9]+)", REG_EXTENDED) != 0)
        return EXIT_FAILURE;

    int status = regexec(&pattern, text, 2, matches, 0);

    if (status == 0)
        printf("%s: exponent %s\n", text, text + matches[1].rm_so);
    regfree(&pattern);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(void)
{
    char text[128];

    describe_readings(text, sizeof text);
    return print_exponent(text);
}
