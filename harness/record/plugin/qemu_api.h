/*
 * The part of QEMU's interface for plugins that is used here. Debian ships no header for it. The types and
 * numbers are those of QEMU's include/qemu/qemu-plugin.h, and are the same from version 7.2 to 10.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_QEMU_API_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_QEMU_API_H

#include <glib.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define CALLBACK_READS_REGISTERS 1

struct qemu_plugin_tb;
struct qemu_plugin_insn;

EXPORTED void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                                    void (*callback)(uint64_t id,
                                                                     struct qemu_plugin_tb *block));
EXPORTED void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block,
                                                   void (*callback)(unsigned cpu, void *data), int flags,
                                                   void *data);
EXPORTED size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
EXPORTED struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
EXPORTED uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);
EXPORTED void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *instruction);
EXPORTED size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);

/* From version 9 on. The list holds the registers in the order of the stub's numbers. */
struct qemu_register {
    void *handle;
    const char *name, *feature;
};

EXPORTED __attribute__((weak)) GArray *qemu_plugin_get_registers(void);
EXPORTED __attribute__((weak)) int qemu_plugin_read_register(void *handle, GByteArray *into);

/* What a plugin defines. */
EXPORTED extern int qemu_plugin_version;
EXPORTED int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments);

#endif
