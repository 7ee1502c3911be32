#include "harness/record/engines/program.h"

#include <unistd.h>

#include "arch/execution.h"
#include "harness/system/message.h"

static char *real_path(const char *path)
{
    char *resolved = realpath(path, NULL);
    char *copy = g_strdup(resolved);

    free(resolved);
    return copy;
}

static bool open_image(struct program *program, GError **error)
{
    const char *name = program->argv[0];
    g_autofree char *found = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);

    if (!found)
        return fail(error, "%s: no such program in PATH%s", name,
                    g_file_test(name, G_FILE_TEST_IS_REGULAR) ? "; put ./ before a file in this folder" : "");

    g_autofree char *path = real_path(found);

    if (!path)
        return fail_errno(error, "cannot open %s", found);
    program->image = image_open(path, program->sysroot, error);
    return program->image;
}

static bool check_header(struct program *program, GError **error)
{
    const struct image *image = program->image;

    program->arch = arch_by_elf(image->file->machine, image->file->word_size);
    if (!program->arch)
        return fail(error, "%s is for an unknown architecture (ELF machine %u, %u-bit)", image->path,
                    image->file->machine, image->file->word_size * 8);
    if (!image->entry || !image_has_code_at(image, image->entry))
        return fail(error, "%s is not a program: it has no entry point", image->path);
    return access(image->path, X_OK) == 0 || fail_errno(error, "cannot execute %s", image->path);
}

static bool has_interpreter(const char *sysroot, const struct image *image)
{
    g_autofree char *path = g_build_filename(sysroot, image->interpreter, NULL);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool find_sysroot(struct program *program, bool native, GError **error)
{
    const struct image *image = program->image;
    const struct arch_toolchain *toolchain = arch_toolchain(program->arch);

    if (!image->interpreter)
        return true;
    if (program->sysroot)
        return has_interpreter(program->sysroot, image) ||
               fail(error, "the sysroot %s lacks %s, the dynamic linker of %s", program->sysroot,
                    image->interpreter, image->path);

    g_autofree char *cross = g_build_filename("/usr", toolchain->triplet, NULL);

    if (!native && program->arch != arch_of_host() && has_interpreter(cross, image)) {
        program->sysroot = g_steal_pointer(&cross);
        return true;
    }
    if (!g_path_is_absolute(image->interpreter) || has_interpreter("/", image))
        return true;
    if (native)
        return fail(error,
                    "%s needs the dynamic linker %s, which is not installed (see the package libc6-%s)",
                    image->path, image->interpreter, toolchain->debian);
    return fail(error,
                "no sysroot has %s, the dynamic linker of %s; give --sysroot, or install libc6-%s-cross",
                image->interpreter, image->path, toolchain->debian);
}

/* The architectures that have the table are those that can run each other's programs. */
static bool check_native(const struct program *program, GError **error)
{
    const struct arch *host = arch_of_host();

    return (host && arch_execution(host)->ptrace_registers &&
            arch_execution(program->arch)->ptrace_registers) ||
           fail(error, "--engine ptrace cannot run this %s program here; use --engine qemu",
                program->arch->name);
}

bool program_init(struct program *program, char *const *argv, const char *sysroot, bool native,
                  GError **error)
{
    *program = (struct program){.argv = argv};
    if (sysroot) {
        program->sysroot = real_path(sysroot);
        if (!program->sysroot || !g_file_test(program->sysroot, G_FILE_TEST_IS_DIR))
            return fail(error, "the sysroot %s is not a folder", sysroot);
    }
    return open_image(program, error) && check_header(program, error) &&
           (!native || check_native(program, error)) && find_sysroot(program, native, error);
}

void program_deinit(struct program *program)
{
    image_close(program->image);
    g_free(program->sysroot);
}
