#include "harness/samples/maps/vdso.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAND_IN_ADDRESS 0x100000
/* The types of the notes named "Linux". */
#define NOTE_VERSION_CODE 0
#define NOTE_BUILD_SALT 0x100

enum fit {
    FIT_NONE,
    FIT_POSSIBLE,
    FIT_VERSION,
    FIT_RELEASE,
};

static int file_in_memory(const char *name, const void *bytes, size_t size)
{
    int descriptor = memfd_create(name, MFD_CLOEXEC);

    if (descriptor >= 0 && write(descriptor, bytes, size) != (ssize_t)size) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool find_vdso(pid_t pid, uint64_t *start, uint64_t *end)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        char *dash;

        if (g_str_has_suffix(*line, " [vdso]")) {
            *start = g_ascii_strtoull(*line, &dash, 16);
            *end = g_ascii_strtoull(dash + 1, NULL, 16);
            return true;
        }
    }
    return false;
}

static int copy_from(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    uint64_t start, end;
    int memory = find_vdso(pid, &start, &end) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (memory < 0)
        return -1;

    g_autofree uint8_t *bytes = g_malloc(end - start);
    ssize_t size = pread(memory, bytes, end - start, start);

    close(memory);
    return size > 0 ? file_in_memory("vdso", bytes, size) : -1;
}

/* The least that the kernel takes for a 32-bit program. It has no code, and is never let run. */
static int write_stand_in(unsigned elf_machine)
{
    struct stand_in {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
    } program = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_machine = elf_machine,
                   .e_version = EV_CURRENT,
                   .e_entry = STAND_IN_ADDRESS,
                   .e_phoff = offsetof(struct stand_in, segment),
                   .e_ehsize = sizeof program.header,
                   .e_phentsize = sizeof program.segment,
                   .e_phnum = 1},
        .segment = {.p_type = PT_LOAD,
                    .p_vaddr = STAND_IN_ADDRESS,
                    .p_filesz = sizeof program,
                    .p_memsz = sizeof program,
                    .p_flags = PF_R | PF_X},
    };

    return file_in_memory("stand-in", &program, sizeof program);
}

/* A 64-bit kernel maps its 32-bit vDSO into 32-bit programs alone, so one is started and held at its exec. */
static int copy_from_stand_in(unsigned elf_machine)
{
    char *arguments[] = {"stand-in", NULL}, *environment[] = {NULL};
    int program = write_stand_in(elf_machine), copy = -1, status;

    if (program < 0)
        return -1;

    pid_t pid = fork();

    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            fexecve(program, arguments, environment);
        _exit(1);
    }
    close(program);
    if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFSTOPPED(status)) {
        if (WSTOPSIG(status) == SIGTRAP)
            copy = copy_from(pid);
        kill(pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    }
    return copy;
}

int vdso_copy(unsigned elf_machine, unsigned word_size)
{
    if (word_size == sizeof(void *))
        return copy_from(getpid());
    return word_size == 4 ? copy_from_stand_in(elf_machine) : -1;
}

static struct cursor find_kernel_note(const struct elf_file *file, uint32_t type)
{
    GElf_Phdr header;

    for (size_t index = 0; elf_file_next_segment(file, PT_NOTE, &index, &header);) {
        struct cursor bytes = elf_file_bytes_at(file, header.p_vaddr);
        struct cursor value = elf_find_note(cursor_take(&bytes, header.p_filesz), "Linux", type);

        if (cursor_left(&value))
            return value;
    }
    return cursor_make("", 0, "", "");
}

/* Distributions put their release into the salt, and some keep 0 for the third number of the release. */
static enum fit fit_of(const struct elf_file *file, const char *release)
{
    struct cursor salt = find_kernel_note(file, NOTE_BUILD_SALT),
                  note = find_kernel_note(file, NOTE_VERSION_CODE);
    uint64_t code = cursor_u32(&note), numbers[3];
    char *rest = (char *)release;

    if (!release || !g_ascii_isdigit(*release))
        return FIT_POSSIBLE;
    if (strcmp(cursor_string(&salt), release) == 0)
        return FIT_RELEASE;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = g_ascii_strtoull(rest + (*rest == '.'), &rest, 10);
    if (code >> 8 != (numbers[0] << 8 | numbers[1]))
        return FIT_NONE;
    if (numbers[2] == 0)
        return FIT_POSSIBLE;
    return (code & 0xff) == MIN(numbers[2], 0xff) ? FIT_VERSION : FIT_NONE;
}

struct elf_file *vdso_choose(const GPtrArray *paths, const struct arch *arch, const char *release)
{
    g_autoptr(elf_file_t) best = NULL;
    enum fit best_fit = FIT_NONE;
    bool has_rival = false;

    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(elf_file_t) file = elf_file_open(paths->pdata[i], NULL);
        bool is_usable = file && arch_by_elf(file->machine, file->word_size) == arch &&
                         elf_file_check_loadable(file, NULL);
        enum fit fit = is_usable ? fit_of(file, release) : FIT_NONE;

        if (fit > best_fit) {
            elf_file_close(best);
            best = g_steal_pointer(&file);
            best_fit = fit;
            has_rival = false;
        } else if (best && fit == best_fit) {
            has_rival |= strcmp(file->build_id, best->build_id) != 0;
        }
    }
    return has_rival ? NULL : g_steal_pointer(&best);
}
