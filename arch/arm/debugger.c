#include "arch/debugger.h"

static void describe(FILE *xml, __attribute__((unused)) uint64_t vector_length)
{
    fputs("<feature name='org.gnu.gdb.arm.core'>", xml);
    for (unsigned i = 0; i <= 12; i++)
        fprintf(xml, "<reg name='r%u' bitsize='32'/>", i);
    fputs(
        "<reg name='sp' bitsize='32' type='data_ptr'/><reg name='lr' bitsize='32'/>"
        "<reg name='pc' bitsize='32' type='code_ptr'/><reg name='cpsr' bitsize='32' regnum='25'/></feature>",
        xml);
}

/* The status is that of user mode, without and with the Thumb bit. */
const struct debugger debugger_arm = {
    .architecture = "arm", .describe = describe, .status_number = 25, .status = {0x10, 0x30}};
