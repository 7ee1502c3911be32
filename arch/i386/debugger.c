#include "arch/debugger.h"

/* Without the feature, which QEMU 7.2 lacks, GDB silently leaves out all that it knows about Linux. */
const struct debugger debugger_i386 = {
    .architecture = "i386",
    .added_feature = "org.gnu.gdb.i386.linux",
    .added_registers = {"orig_eax"},
};
