#include "arch/debugger.h"

/* The bank's letter is also the name of its type. */
static void describe_bank(FILE *xml, char letter, unsigned count, unsigned bytes)
{
    for (unsigned i = 0; i < count; i++)
        fprintf(xml, "<reg name='%c%u' bitsize='%u' type='%c'/>", letter, i, bytes * 8, letter);
}

static void describe_sve(FILE *xml, unsigned vg)
{
    fputs("<feature name='org.gnu.gdb.aarch64.sve'>", xml);
    fprintf(xml, "<vector id='z' type='uint8' count='%u'/>", vg * 8);
    fprintf(xml, "<vector id='p' type='uint8' count='%u'/>", vg);
    describe_bank(xml, 'z', 32, vg * 8);
    describe_bank(xml, 'p', 16, vg);
    fprintf(xml, "<reg name='ffr' bitsize='%u' type='p'/>", vg * 8);
    fprintf(xml, "<reg name='vg' bitsize='64' regnum='%u'/>", DEBUGGER_VECTOR_LENGTH_NUMBER);
}

static void describe(FILE *xml, uint64_t vg)
{
    fputs("<feature name='org.gnu.gdb.aarch64.core'>", xml);
    for (unsigned i = 0; i <= 30; i++)
        fprintf(xml, "<reg name='x%u' bitsize='64'/>", i);
    fputs("<reg name='sp' bitsize='64' type='data_ptr'/><reg name='pc' bitsize='64' type='code_ptr'/>"
          "<reg name='cpsr' bitsize='32'/></feature>",
          xml);

    /* GDB 13 crashes without one of these two features. SVE vectors are 128 to 2,048 bits long. */
    if (vg >= 2 && vg <= 32 && vg % 2 == 0) {
        describe_sve(xml, vg);
    } else {
        fputs("<feature name='org.gnu.gdb.aarch64.fpu'><vector id='v' type='uint8' count='16'/>", xml);
        describe_bank(xml, 'v', 32, 16);
    }
    fputs("<reg name='fpsr' bitsize='32' regnum='200'/><reg name='fpcr' bitsize='32'/></feature>", xml);
}

/*
 * QEMU 7.2 serves no masks, and QEMU 10 serves them in a feature that GDB 13 does not know. Above a signal
 * under QEMU 11, GDB 18 reads a later register in place of the code mask, so the last two must be there as in
 * QEMU's own.
 */
const struct debugger debugger_aarch64 = {
    .architecture = "aarch64",
    .added_feature = "org.gnu.gdb.aarch64.pauth",
    .added_registers = {"pauth_dmask", "pauth_cmask", "pauth_dmask_high", "pauth_cmask_high"},
    .vector_length = "vg",
    .describe = describe,
};
