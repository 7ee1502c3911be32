/* The allocator, the string functions and a callback through libc. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

int main(void)
{
    char text[] = "every frame of every stack";
    void *tree = NULL;

    for (const char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        if (!tfind(word, &tree, compare))
            tsearch(strdup(word), &tree, compare);
    return !tfind("stack", &tree, compare);
}
