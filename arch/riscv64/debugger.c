#include "arch/debugger.h"

const struct debugger debugger_riscv64 = {.architecture = "riscv:rv64"};
