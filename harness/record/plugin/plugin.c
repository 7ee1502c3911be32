/* The plugin that QEMU loads. It makes a site of each instruction that QEMU translates. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "harness/record/plugin/follower.h"
#include "harness/record/plugin/qemu_api.h"

#define AREA_ARGUMENT "area="

int qemu_plugin_version = 1;

static struct shared_area *area;
/* By address. QEMU translates under a lock of its own, which it also holds across a fork. */
static GHashTable *sites;

/* QEMU 9 refuses version 1, and QEMU 7 any other. */
__attribute__((constructor)) static void choose_version(void)
{
    qemu_plugin_version += qemu_plugin_get_registers != NULL;
}

/* A site that is replaced is not freed, since a thread may still point at it. */
static struct site *site_of(const struct qemu_plugin_insn *instruction)
{
    uint64_t pc = qemu_plugin_insn_vaddr(instruction);
    size_t size = MIN(qemu_plugin_insn_size(instruction), MAX_INSTRUCTION_SIZE);
    const uint8_t *bytes = GSIZE_TO_POINTER(pc + area->memory_base);
    /* The x86 decoder looks at what follows a call, so it gets what the page still has. */
    size_t readable = MAX(size, MIN(MAX_INSTRUCTION_SIZE, -pc % 4096));
    struct site *site = g_hash_table_lookup(sites, GSIZE_TO_POINTER(pc));
    uint8_t code[MAX_INSTRUCTION_SIZE] = {0};

    if (size)
        memcpy(code, bytes, readable);
    if (!site || site->size_in_qemu != size || memcmp(site->code, code, size) != 0) {
        site = g_new0(struct site, 1);
        site->pc = pc;
        site->next = pc + size;
        site->size_in_qemu = size;
        memcpy(site->code, code, sizeof code);
        g_hash_table_insert(sites, GSIZE_TO_POINTER(pc), site);
    }
    return site;
}

static void translate(G_GNUC_UNUSED uint64_t id, struct qemu_plugin_tb *block)
{
    size_t count = qemu_plugin_tb_n_insns(block);

    if (count == 0)
        return;

    const struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, 0);

    /* Registers are written back only between blocks. */
    if (count > 1) {
        snprintf(area->problem, sizeof area->problem, "it does not run one instruction at a time");
        _exit(1);
    }
    if (g_hash_table_size(sites) == 0)
        area->memory_base =
            (uintptr_t)qemu_plugin_insn_haddr(instruction) - qemu_plugin_insn_vaddr(instruction);
    qemu_plugin_register_vcpu_tb_exec_cb(block, follower_arrive, CALLBACK_READS_REGISTERS,
                                         site_of(instruction));
}

int qemu_plugin_install(uint64_t id, G_GNUC_UNUSED const void *info, int count, char **arguments)
{
    if (count != 1 || !g_str_has_prefix(arguments[0], AREA_ARGUMENT))
        return -1;

    int descriptor = open(arguments[0] + strlen(AREA_ARGUMENT), O_RDWR | O_CLOEXEC);

    if (descriptor < 0)
        return -1;
    area = mmap(NULL, sizeof *area, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (area == MAP_FAILED)
        return -1;
    sites = g_hash_table_new(NULL, NULL);
    follower_init(area);
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
    area->is_installed = true;
    return 0;
}
