/*
 * Real library code: compiling and matching a regular expression, which recurses and allocates.
 *
 * @selection[!x86_64] full
 * @toolchain pie static
 * @record --stack-size 16384
 * @stack ... compile main
 * @stack ... match main
 */
#include <regex.h>
#include <stddef.h>

#include "target.h"

FRAME static long compile(regex_t *expression)
{
    return opaque(regcomp(expression, "(a|b)+c", REG_EXTENDED));
}

FRAME static long match(const regex_t *expression)
{
    regmatch_t groups[2];
    return regexec(expression, "abc", 2, groups, 0) == 0 && groups[1].rm_so == 1;
}

int main(void)
{
    regex_t expression;
    if (compile(&expression))
        return 1;
    long matched = match(&expression);
    regfree(&expression);
    return !matched;
}
