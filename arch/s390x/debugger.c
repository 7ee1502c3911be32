#include "arch/debugger.h"

static void describe(FILE *xml, __attribute__((unused)) uint64_t vector_length)
{
    fputs("<feature name='org.gnu.gdb.s390.core'><reg name='pswm' bitsize='64'/><reg name='pswa' "
          "bitsize='64'/>",
          xml);
    for (unsigned i = 0; i < 16; i++)
        fprintf(xml, "<reg name='r%u' bitsize='64'/>", i);
    fputs("</feature><feature name='org.gnu.gdb.s390.acr'>", xml);
    for (unsigned i = 0; i < 16; i++)
        fprintf(xml, "<reg name='acr%u' bitsize='32' regnum='%u'/>", i, 100 + i);
    fputs("</feature><feature name='org.gnu.gdb.s390.fpr'><reg name='fpc' bitsize='32'/>", xml);
    for (unsigned i = 0; i < 16; i++)
        fprintf(xml, "<reg name='f%u' bitsize='64' type='ieee_double' regnum='%u'/>", i, 35 + i);
    fputs("</feature>", xml);
}

/* The status is the mask of a user program's PSW, with 64-bit addresses. */
const struct debugger debugger_s390x = {.architecture = "s390:64-bit",
                                        .describe = describe,
                                        .status_number = 0,
                                        .status = {0x0705000180000000},
                                        /* With vector registers, GDB 13 applies the rules for f8 to f15 to
                                           those, and gives the callee's values here. */
                                        .unasked = UINT64_C(0xffff) << 16};
