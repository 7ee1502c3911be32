#include "harness/audit/findings.h"

#include "harness/audit/mend.h"
#include "harness/samples/source/debug_info.h"

#define ID_DIGITS 12
#define LISTED_BEFORE 3
#define LISTED_WITHIN 8

static const struct {
    const char *name, *sentence;
} reasons[STANDING_COUNT] = {
    [STANDING_UNREACHED] = {"unreached",
                            "No path that the audit knows of leads here. It may be dead code or data."},
    [STANDING_POPPED_SLOT] =
        {"popped-slot",
         "The row names a slot below SP. It has the right value until a signal overwrites it."},
    [STANDING_RETURNS_CHANGED] = {"returns-changed",
                                  "The function returns with a callee-saved register changed."},
    [STANDING_UNKNOWN_VALUE] = {"unknown-value", "The row needs a value that the audit has lost track of."},
    [STANDING_OTHER_CONTEXT] =
        {"other-context", "The row leads to another context than the caller's, as the code is about to."},
    [STANDING_OUTERMOST] = {"outermost", "There may be no caller here, as at the start of a thread."},
    [STANDING_NEW_THREAD] = {"new-thread", "After clone, a new thread may run this code on another stack."},
    [STANDING_UNKNOWN_PATH] = {"unknown-path",
                               "The row does not fit one of the ways here, which may never be taken."},
    [STANDING_UNKNOWN_JUMP] = {"unknown-jump",
                               "An indirect jump, whose destinations are not known, may lead here."},
    [STANDING_UNBALANCED] = {"unbalanced",
                             "At an exit of the function, SP is not where a call would have left it."},
    [STANDING_UNKNOWN_INSTRUCTION] = {"unknown-instruction",
                                      "An instruction that is not understood may lead here."},
    [STANDING_SIGNAL_FRAME] = {"signal-frame",
                               "This is a signal's trampoline, whose frame the kernel lays out."},
    [STANDING_UNREADABLE] = {"unreadable", "The table is damaged, or has a form that cannot be read."},
    [STANDING_LIMIT] = {"limit", "The function is past the audit's limits on time and memory."},
    [STANDING_OVERLAP] = {"overlap", "The FDEs of this code overlap, and an unwinder may take either."},
    [STANDING_NO_CFI] = {NULL, "No row covers this code."},
};

struct listing {
    const struct auditor *auditor;
    enum audited_table table;
    char *const *functions;
    struct audited_file *file;
    GHashTable *identities; /* to how many findings have had each */
    struct piece *piece;    /* of the last fault */
    GArray *aliases;        /* the addresses of the symbols that `functions` names */
    struct debug_info *lines;
    bool has_sought_lines;
    /* The function of the last instruction that was looked up. */
    struct span function;
    char *name;
    bool is_named, is_wanted;
};

static bool is_chosen(const struct listing *listing)
{
    for (char *const *pattern = listing->functions; pattern && *pattern; pattern++) {
        g_autofree char *cold = g_strconcat(*pattern, ".cold*", NULL);

        if (g_pattern_match_simple(*pattern, listing->name) || g_pattern_match_simple(cold, listing->name))
            return true;
    }
    for (guint i = 0; i < listing->aliases->len; i++)
        if (g_array_index(listing->aliases, uint64_t, i) - listing->function.start <
            listing->function.end - listing->function.start)
            return true;
    return !listing->functions;
}

/*
 * A region is one function, whatever labels it has, and goes by its start where it has no symbol, as in the
 * findings of `check`. Only a PLT has many functions in one.
 */
static void look_up_function(struct listing *listing, uint64_t address)
{
    if (address >= listing->function.start && address < listing->function.end)
        return;

    const struct binary *binary = listing->auditor->binary;
    const struct region *region = binary_region_at(binary, address);
    bool is_whole = region && !region->code->is_plt;
    struct symbol symbol;

    g_free(listing->name);
    listing->is_named = module_symbol_at(binary->module, is_whole ? region->start : address, &symbol);
    if (listing->is_named)
        listing->name = part_text(symbol.name);
    else
        listing->name = region ? g_strdup_printf("0x%" PRIx64, region->start) : g_strdup("?");
    if (is_whole)
        listing->function = (struct span){region->start, region->end};
    else
        listing->function =
            listing->is_named ? (struct span){symbol.start, symbol.start + symbol.size} : (struct span){0};
    listing->is_wanted = is_chosen(listing);
}

static char *find_source_line(struct listing *listing, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct source_frame));

    if (!listing->has_sought_lines)
        listing->lines = debug_info_open(listing->auditor->binary->module, true, NULL);
    listing->has_sought_lines = true;
    if (listing->lines)
        debug_info_at(listing->lines, address, frames);

    const struct source_frame *frame = frames->len ? &g_array_index(frames, struct source_frame, 0) : NULL;
    g_autofree char *text = frame && frame->file ? g_strdup_printf("%s:%u", frame->file, frame->line) : NULL;

    return part_text(text);
}

static void add_listing(const struct auditor *auditor, const struct code *code, struct audit_finding *finding)
{
    const struct region *region = binary_region_at(auditor->binary, finding->start);
    uint64_t address = finding->start, end = region ? region->end : finding->end;

    for (size_t count = 0; region && count < LISTED_BEFORE && address > region->start; count++)
        address = binary_instruction_at(auditor->binary, address - 1) ?: address;
    for (size_t count = 0; address < end && count < LISTED_WITHIN; address++) {
        if (!(*code_mark(code, address) & MARK_INSTRUCTION))
            continue;

        struct listed_instruction *line = parts_add_new(&finding->listing, &listed_instruction_schema);

        line->offset = address;
        line->text = decoder_text(auditor->binary->decoder, code->bytes + (address - code->start),
                                  end - address, address);
        count = address >= finding->end ? LISTED_WITHIN : count + (address >= finding->start);
    }
}

/* An ID has no address and no version of a library in it, so that it holds from one build to the next. */
static char *identify(struct listing *listing, const struct audit_finding *finding, bool is_named)
{
    g_autofree char *module = audited_module(listing->file->path);
    char *identity =
        g_strjoin("\n", listing->file->arch, module, finding->table, is_named ? finding->symbol : "",
                  finding->reason ?: finding->verdict, finding->register_name ?: "", finding->declared ?: "",
                  finding->actual ?: "", NULL);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(listing->identities, identity));
    g_autofree char *numbered = g_strdup_printf("%s\n%u", identity, count);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, numbered, -1);

    g_hash_table_insert(listing->identities, identity, GUINT_TO_POINTER(count + 1));
    return g_strndup(hash, ID_DIGITS);
}

enum audit_verdict verdict_of_standing(enum standing standing)
{
    if (standing == STANDING_PROVED || standing == STANDING_REFUTED)
        return standing == STANDING_PROVED ? AUDIT_PROVED : AUDIT_REFUTED;
    return standing == STANDING_NO_CFI ? AUDIT_NO_CFI : AUDIT_UNDECIDED;
}

/* Instructions in a row that have one standing, in one function and one region. */
struct run_of_code {
    struct audit_finding *finding; /* NULL between runs */
    enum standing standing;
    const struct region *region;
    uint64_t function, last;
    bool is_named;
};

static void end_run(struct listing *listing, const struct code *code, struct run_of_code *run)
{
    struct audit_finding *finding = g_steal_pointer(&run->finding);
    struct meaning meaning;

    if (!finding)
        return;
    binary_decode(listing->auditor->binary, code, run->last,
                  run->region ? run->region->end : code->start + code->size, &meaning);
    finding->end = run->last + 1;
    while (finding->end < run->last + meaning.size && !(*code_mark(code, finding->end) & MARK_INSTRUCTION))
        finding->end++;
    if (run->standing == STANDING_REFUTED) {
        if (!listing->piece || listing->piece->region != run->region) {
            g_clear_pointer(&listing->piece, piece_destroy);
            listing->piece = piece_create(listing->auditor->binary, run->region);
        }
        describe_fault(listing->auditor, listing->piece, listing->table, finding);
        finding->source = find_source_line(listing, finding->start);
    }
    add_listing(listing->auditor, code, finding);
    finding->id = identify(listing, finding, run->is_named);
}

static void extend_run(struct listing *listing, const struct code *code, struct run_of_code *run,
                       uint64_t address, enum standing standing)
{
    const struct region *region = binary_region_at(listing->auditor->binary, address);

    look_up_function(listing, address);
    if (standing != run->standing || region != run->region || listing->function.start != run->function)
        end_run(listing, code, run);
    if (!run->finding) {
        *run = (struct run_of_code){parts_add_new(&listing->file->findings, &audit_finding_schema),
                                    standing,
                                    region,
                                    listing->function.start,
                                    address,
                                    listing->is_named};
        run->finding->verdict = g_strdup(audit_verdict_name(verdict_of_standing(standing)));
        run->finding->table = g_strdup(table_kind_name(audited_kind(listing->table)));
        run->finding->symbol = g_strdup(listing->name);
        run->finding->start = address;
        run->finding->reason = g_strdup(reasons[standing].name);
        run->finding->sentence = g_strdup(reasons[standing].sentence);
    }
    run->last = address;
    run->finding->instructions++;
}

static void list_code(struct listing *listing, const struct code *code, struct audit_counts *counts)
{
    struct run_of_code run = {0};

    for (uint64_t offset = 0; offset < code->size; offset++) {
        uint64_t address = code->start + offset;

        if (!is_counted(code->marks[offset]))
            continue;
        if (listing->functions)
            look_up_function(listing, address);

        bool is_wanted = !listing->functions || listing->is_wanted;
        enum standing standing = code->standings[listing->table][offset]
                                     ?: audit_standing(listing->auditor, listing->table, address);

        counts->counts[verdict_of_standing(standing)] += is_wanted;
        if (is_wanted && standing != STANDING_PROVED)
            extend_run(listing, code, &run, address, standing);
        else if (run.finding)
            end_run(listing, code, &run);
    }
    end_run(listing, code, &run);
}

struct audited_file *audit_results(const struct auditor *auditor, const char *path, char *const *functions)
{
    const struct binary *binary = auditor->binary;
    g_autoptr(GHashTable) identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) aliases = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct audited_file *file = part_new(&audited_file_schema);
    struct listing listing = {.auditor = auditor,
                              .functions = functions,
                              .file = file,
                              .identities = identities,
                              .aliases = aliases};
    struct symbol symbol;

    for (char *const *name = functions; name && *name; name++)
        if (module_symbol_named(binary->module, *name, &symbol))
            g_array_append_val(aliases, symbol.start);

    file->path = part_text(path);
    file->arch = g_strdup(binary->arch->name);
    file->build_id = *binary->file->build_id ? g_strdup(binary->file->build_id) : NULL;
    file->instructions = part_new(&audit_counts_schema);
    file->sframe_instructions = binary->entries[AUDITED_SFRAME]->len ? part_new(&audit_counts_schema) : NULL;
    for (listing.table = 0; listing.table < AUDITED_COUNT; listing.table++) {
        struct audit_counts *counts =
            listing.table == AUDITED_DWARF ? file->instructions : file->sframe_instructions;

        for (guint i = 0; counts && i < binary->codes->len; i++)
            list_code(&listing, &g_array_index(binary->codes, struct code, i), counts);
    }
    g_clear_pointer(&listing.lines, debug_info_close);
    g_clear_pointer(&listing.piece, piece_destroy);
    g_free(listing.name);
    return file;
}
