/*
 * dlclose, then dlopen of another file at the same address. The two have the same code at the same places but
 * frames of different sizes, so whatever an unwinder remembers of the first is wrong for the second.
 * Both ask for that address, since QEMU does not hand out a freed one by itself.
 *
 * @selection[!x86_64|i386] full
 * @library libfirst.so -DLOCALS=160 -Wl,-Ttext-segment=0x20000000
 * @library libsecond.so -DLOCALS=320 -Wl,-Ttext-segment=0x20000000
 * @record --stack-size 16384
 * @same-address libfirst.so libsecond.so
 * @stack callback plugin visit main
 */
#include <dlfcn.h>

#include "target.h"

typedef long callback_function(char *);

#ifdef LIBRARY

FRAME long plugin(callback_function *function)
{
    char locals[LOCALS];
    return opaque(function(locals));
}

#else

FRAME static long callback(char *locals)
{
    escape(locals);
    return 1;
}

FRAME static long visit(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return 0;
    long (*plugin)(callback_function *) = dlsym(library, "plugin");
    long result = plugin(callback);
    dlclose(library);
    return result;
}

int main(void)
{
    return !visit("./libfirst.so") || !visit("./libsecond.so");
}

#endif
