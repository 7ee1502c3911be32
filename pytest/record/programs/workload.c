/* Ordinary library code, for as long as it is asked to run. It makes no system call. */
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    double sum = 0;

    for (int round = 0; round < rounds; round++) {
        int values[16];
        char text[64];

        for (int i = 0; i < 16; i++)
            values[i] = (i + round) * 7919 % 101;
        qsort(values, 16, sizeof values[0], compare);
        snprintf(text, sizeof text, "%d.%d", values[3], round);
        sum += strtod(text, NULL);
    }
    return sum < 0;
}
