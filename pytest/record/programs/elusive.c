/* Loads the library that its second argument names, from a memfd or from a file that it then unlinks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "landmarks.h"

LANDMARK(leaf)

static void (*in_library)(void (*)(void));

static FRAME void work(void)
{
    in_library(leaf);
    STAY();
}

int main(int argc, char **argv)
{
    char path[64];

    if (argc != 3)
        return 1;
    if (argv[1][0] == 'm') {
        int memory = memfd_create("plug/in", 0);

        sendfile(memory, open(argv[2], O_RDONLY), NULL, 1 << 20);
        snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    }
    in_library = dlsym(dlopen(argv[1][0] == 'm' ? path : argv[2], RTLD_NOW), "in_library");
    unlink(argv[2]);
    work();
    return 0;
}
