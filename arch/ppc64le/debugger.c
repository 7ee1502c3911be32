#include "arch/debugger.h"

static void describe(FILE *xml, __attribute__((unused)) uint64_t vector_length)
{
    fputs("<feature name='org.gnu.gdb.power.core'>", xml);
    for (unsigned i = 0; i < 32; i++)
        fprintf(xml, "<reg name='r%u' bitsize='64'/>", i);
    fputs("<reg name='pc' bitsize='64' type='code_ptr' regnum='64'/><reg name='msr' bitsize='64'/>"
          "<reg name='cr' bitsize='32' regnum='70'/><reg name='lr' bitsize='64' type='code_ptr' regnum='67'/>"
          "<reg name='ctr' bitsize='64'/><reg name='xer' bitsize='32'/></feature>",
          xml);
    /* Without these features, GDB applies a rule for fN or vN to the general register N - 1. */
    fputs("<feature name='org.gnu.gdb.power.fpu'>", xml);
    for (unsigned i = 0; i < 32; i++)
        fprintf(xml, "<reg name='f%u' bitsize='64' type='ieee_double' regnum='%u'/>", i, 200 + i);
    fputs("<reg name='fpscr' bitsize='32'/></feature><feature name='org.gnu.gdb.power.altivec'>", xml);
    for (unsigned i = 0; i < 32; i++)
        fprintf(xml, "<reg name='vr%u' bitsize='128' type='uint128'/>", i);
    fputs("<reg name='vscr' bitsize='32'/><reg name='vrsave' bitsize='32'/></feature>", xml);
}

const struct debugger debugger_ppc64le = {
    .architecture = "powerpc:common64", .describe = describe, .lists_root_marker = true};
