#include "harness/audit/decoder.h"

#include <dlfcn.h>
#include <inttypes.h>

#include "harness/system/message.h"

#define TEXT_SIZE 256
#define PAGE_MASK 0xfff
/*
 * A program has far fewer distinct instructions than addresses, so meanings are remembered. LLVM's text is
 * slow to make and to read. Zydis is beaten only by a memory that fits the processor's cache.
 */
#define MAX_MEMORY_BITS 17
#define CODE_BYTES_PER_PLACE 16
#define PREFETCH_DISTANCE 16
#define MEMORY_BITS 12
#define SIZE_BITS 14

/* From llvm-c/Disassembler.h. The library is loaded only when needed, since that takes longer than most
 * commands. */
struct llvm {
    void *(*create)(const char *triple, const char *cpu, const char *features, void *data, int tag,
                    void *operand_callback, void *symbol_callback);
    size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address, char *text,
                          size_t room);
    void (*dispose)(void *context);
};

struct remembered {
    uint64_t bytes;
    struct meaning meaning; /* of size 0 while the place is free */
};

struct decoder {
    const struct arch *arch;
    const struct arch_meaning *machine;
    struct llvm llvm;
    void *context;
    struct remembered *memory;
    unsigned memory_bits;
    uint8_t sizes[1 << SIZE_BITS]; /* of the last instruction that started with the same bytes */
};

#define ARCHITECTURE(name, ...) extern const struct arch_meaning meaning_##name __attribute__((weak));
#include "architectures.def"
#undef ARCHITECTURE

const struct arch_meaning *arch_meaning(const struct arch *arch)
{
    static const struct arch_meaning *const meanings[] = {
#define ARCHITECTURE(name, ...) &meaning_##name,
#include "architectures.def"
#undef ARCHITECTURE
    };

    return meanings[arch_index(arch)];
}

static bool start_llvm(struct decoder *decoder, GError **error)
{
    static const char *const parts[] = {"TargetInfo", "TargetMC", "Disassembler"};
    const struct arch_meaning *machine = decoder->machine;
    void *library = dlopen(UNWINDIFF_LLVM_LIBRARY, RTLD_LAZY);

    if (!library)
        return fail(
            error,
            "%s code is decoded by LLVM: %s; install llvm, and build unwindiff again if it was built without",
            decoder->arch->name, dlerror());
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *name = g_strconcat("LLVMInitialize", machine->llvm_target, parts[i], NULL);
        void (*initialize)(void) = dlsym(library, name);

        if (!initialize)
            return fail(error, UNWINDIFF_LLVM_LIBRARY " was built without %s", decoder->arch->name);
        initialize();
    }
    decoder->llvm =
        (struct llvm){dlsym(library, "LLVMCreateDisasmCPUFeatures"), dlsym(library, "LLVMDisasmInstruction"),
                      dlsym(library, "LLVMDisasmDispose")};
    decoder->context =
        decoder->llvm.create(machine->llvm_triple, "", machine->llvm_features, NULL, 0, NULL, NULL);
    return decoder->context || fail(error, "LLVM has no disassembler for %s", machine->llvm_triple);
}

struct decoder *decoder_create(const struct arch *arch, uint64_t code_size, GError **error)
{
    static GMutex registry; /* LLVM's list of targets has no lock of its own */
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&registry);
    g_autofree struct decoder *decoder = g_new0(struct decoder, 1);

    decoder->arch = arch;
    decoder->machine = arch_meaning(arch);
    if (!decoder->machine->decode && !start_llvm(decoder, error))
        return NULL;
    decoder->memory_bits = decoder->machine->decode ? MEMORY_BITS
                                                    : CLAMP(g_bit_storage(code_size / CODE_BYTES_PER_PLACE),
                                                            MEMORY_BITS, MAX_MEMORY_BITS);
    decoder->memory = g_new0(struct remembered, 1 << decoder->memory_bits);
    return g_steal_pointer(&decoder);
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder && decoder->context)
        decoder->llvm.dispose(decoder->context);
    if (decoder)
        g_free(decoder->memory);
    g_free(decoder);
}

/* Cuts up the text in place. Returns false if it has too many operands. */
static bool split(char *text, struct spelling *spelling)
{
    char *next = text + strspn(text, "\t ");
    int depth = 0;

    *spelling = (struct spelling){.mnemonic = next};
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        spelling->operands[i] = "";
    for (; *next; next++) {
        depth += (*next == '[' || *next == '{') - (*next == ']' || *next == '}');
        if (spelling->count ? *next != ',' || depth : !g_ascii_isspace(*next))
            continue;
        if (spelling->count == MAX_OPERANDS - 1)
            return false;
        *next = 0;
        spelling->operands[spelling->count++] = next + 1 + (next[1] == ' ');
    }
    return true;
}

static void read_with_llvm(struct decoder *decoder, const uint8_t *code, size_t left, struct meaning *meaning)
{
    unsigned size = decoder->machine->size_of(code[0]);
    char text[TEXT_SIZE];
    struct spelling spelling;

    meaning->size = MIN(size, left);
    if (size <= left &&
        decoder->llvm.disassemble(decoder->context, code, size, 0, text, sizeof text) == size &&
        split(text, &spelling)) {
        decoder->machine->interpret(&spelling, meaning);
    } else {
        meaning->control = CONTROL_UNKNOWN;
        meaning->is_padding = size > left && code[0] == 0;
    }
}

static void read_anew(struct decoder *decoder, const uint8_t *code, size_t size, struct meaning *meaning)
{
    *meaning = blank_meaning();
    if (decoder->machine->size_of)
        read_with_llvm(decoder, code, size, meaning);
    else
        decoder->machine->decode(code, size, meaning);
    meaning->changed = meaning->written;
    for (size_t i = 0; i < meaning->effect_count; i++) {
        meaning->stores |= meaning->effects[i].kind == EFFECT_STORE;
        meaning->changed |=
            meaning->effects[i].kind == EFFECT_STORE ? 0 : register_bit(meaning->effects[i].target);
    }
}

static uint64_t first_bytes(uint64_t bytes, unsigned size)
{
    return size < sizeof bytes ? bytes & ((UINT64_C(1) << 8 * size) - 1) : bytes;
}

static size_t hash_bytes(uint64_t bytes, unsigned bits)
{
    return bytes * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* No instruction is the start of another, so one whose bytes are all there is the one. Its size may be a
 * guess. */
static void read_from_memory(struct decoder *decoder, const uint8_t *code, size_t size,
                             struct meaning *meaning)
{
    uint64_t bytes =
        size >= sizeof bytes ? load_unsigned(code, sizeof bytes, false) : load_unsigned(code, size, false);

    uint8_t *guess = &decoder->sizes[hash_bytes(first_bytes(bytes, 3), SIZE_BITS)];
    unsigned likely = decoder->machine->size_of ? decoder->machine->size_of(code[0]) : *guess;
    struct remembered *place = &decoder->memory[hash_bytes(first_bytes(bytes, likely), decoder->memory_bits)];

    if (decoder->machine->size_of && size >= PREFETCH_DISTANCE + sizeof bytes) {
        const uint8_t *later = code + PREFETCH_DISTANCE;
        uint64_t word =
            first_bytes(load_unsigned(later, sizeof bytes, false), decoder->machine->size_of(*later));
        const struct remembered *later_place = &decoder->memory[hash_bytes(word, decoder->memory_bits)];

        __builtin_prefetch(later_place);
        __builtin_prefetch(&later_place->meaning.effects[1]);
    }
    if (likely && likely <= size && place->meaning.size == likely &&
        place->bytes == first_bytes(bytes, likely)) {
        *meaning = place->meaning;
        return;
    }
    read_anew(decoder, code, size, meaning);
    if (meaning->size > sizeof bytes || meaning->control == CONTROL_UNKNOWN)
        return;
    *guess = meaning->size;
    bytes = first_bytes(bytes, meaning->size);
    decoder->memory[hash_bytes(bytes, decoder->memory_bits)] = (struct remembered){bytes, *meaning};
}

void decoder_read(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                  struct meaning *meaning)
{
    read_from_memory(decoder, code, size, meaning);
    meaning->destination = arch_word(decoder->arch, address + meaning->destination);
    for (struct effect *effect = meaning->effects; effect < meaning->effects + meaning->effect_count;
         effect++) {
        if (effect->base < OWN_ADDRESS)
            continue;
        effect->offset =
            (uint64_t)effect->offset + (effect->base == OWN_PAGE ? address & ~PAGE_MASK : address);
        effect->base = NO_REGISTER;
    }
}

char *decoder_text(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address)
{
    char text[TEXT_SIZE] = "";
    struct meaning meaning;

    if (decoder->machine->print) {
        decoder->machine->print(code, size, address, text, sizeof text);
        return g_strdup(*text ? text : "(bad)");
    }
    if (!decoder->llvm.disassemble(decoder->context, code, size, 0, text, sizeof text))
        return g_strdup("(bad)");
    g_strstrip(g_strdelimit(text, "\t", ' '));
    decoder_read(decoder, code, size, address, &meaning);

    char *last = strrchr(text, ' ');

    /* LLVM gives a branch's distance, and a reader wants its destination. */
    if (last && meaning.through == NO_REGISTER && meaning.control >= CONTROL_BRANCH &&
        meaning.control <= CONTROL_CALL)
        return g_strdup_printf("%.*s 0x%" PRIx64, (int)(last - text), text, meaning.destination);
    return g_strdup(text);
}
