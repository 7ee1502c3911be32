#include "harness/results/expectations.h"

#include "arch/arch.h"
#include "harness/results/features.h"
#include "harness/system/message.h"

static bool is_patterns(const json_t *value)
{
    size_t index;
    json_t *member;

    json_array_foreach (value, index, member)
        if (!json_is_string(member))
            return false;
    return json_is_string(value) || json_array_size(value) > 0;
}

static size_t pattern_count(const json_t *patterns)
{
    return json_is_string(patterns) ? 1 : json_array_size(patterns);
}

static const char *pattern_at(const json_t *patterns, size_t index)
{
    return json_string_value(json_is_string(patterns) ? patterns : json_array_get(patterns, index));
}

/* Most patterns are plain words, which are not worth compiling. */
static bool pattern_matches(const char *pattern, const char *text)
{
    return strpbrk(pattern, "*?") ? g_pattern_match_simple(pattern, text) : strcmp(pattern, text) == 0;
}

/* Absent patterns match anything, even an absent text. */
static bool patterns_match(const json_t *patterns, const char *text)
{
    for (size_t i = 0; text && i < pattern_count(patterns); i++)
        if (pattern_matches(pattern_at(patterns, i), text))
            return true;
    return !patterns;
}

static bool is_known_word(const char *key, const char *word)
{
    enum outcome outcome = outcome_by_name(word);

    if (strpbrk(word, "*?"))
        return true;
    if (strcmp(key, "outcome") == 0)
        return outcome_is_failure(outcome) || outcome == OUTCOME_UNSUPPORTED;
    if (strcmp(key, "cause") == 0 || strcmp(key, "excuse") == 0)
        return cause_by_name(word) != CAUSE_COUNT;
    if (strcmp(key, "circumstance") == 0)
        return circumstance_by_name(word) != CIRCUMSTANCE_COUNT;
    return strcmp(key, "arch") != 0 || arch_by_name(word);
}

static bool check_count(json_t *count, GError **error)
{
    bool is_sound = json_object_size(count) || json_integer_value(count) > 0;
    const char *input;
    json_t *value;

    json_object_foreach (count, input, value)
        is_sound &= json_integer_value(value) > 0;
    return is_sound || fail(error, "\"count\" must be a whole number above 0, or an object of those");
}

static bool check_features(const char *key, const json_t *features, GError **error)
{
    if (!is_patterns(features))
        return fail(error, "\"%s\" must be a string or a list of strings", key);
    for (size_t i = 0; i < pattern_count(features); i++)
        if (!feature_is_known(pattern_at(features, i)))
            return fail(error, "there is no feature \"%s\"", pattern_at(features, i));
    return true;
}

static bool check_member(const char *key, json_t *value, GError **error)
{
    static const char *const pattern_keys[] = {
        "unwinder", "arch", "target",   "kind",   "input",        "outcome", "cause",    "module",
        "symbol",   "id",   "register", "excuse", "circumstance", "qemu",    "versions", NULL};
    const char *label;
    json_t *patterns;

    if (g_strv_contains((const char *[]){"min_version", "max_version", "reason", NULL}, key))
        return json_is_string(value) || fail(error, "\"%s\" must be a string", key);
    if (strcmp(key, "count") == 0)
        return check_count(value, error);
    if (strcmp(key, "features") == 0 || strcmp(key, "without") == 0)
        return check_features(key, value, error);
    if (strcmp(key, "labels") == 0) {
        json_object_foreach (value, label, patterns)
            if (!is_patterns(patterns))
                return fail(error, "the label \"%s\" must be a string or a list of strings", label);
        return json_is_object(value) || fail(error, "\"labels\" must be an object");
    }
    if (!g_strv_contains(pattern_keys, key))
        return fail(error, "there is no key \"%s\"", key);
    if (!is_patterns(value))
        return fail(error, "\"%s\" must be a string or a list of strings", key);
    for (size_t i = 0; i < pattern_count(value); i++)
        if (!is_known_word(key, pattern_at(value, i)))
            return fail(error, "\"%s\" cannot be \"%s\"", key, pattern_at(value, i));
    return true;
}

static bool check_entry(json_t *entry, GError **error)
{
    g_autofree char *reason = g_strdup(json_member_text(entry, "reason") ?: "");
    const char *key;
    json_t *value;

    if (!json_is_object(entry))
        return fail(error, "it must be an object");
    json_object_foreach (entry, key, value)
        if (!check_member(key, value, error))
            return false;
    if (!json_object_get(entry, "unwinder"))
        return fail(error, "it needs an \"unwinder\"");
    if (patterns_match(json_object_get(entry, "unwinder"), "builtin"))
        return fail(error, "the built-in unwinder has no expected failures");
    if (!json_object_get(entry, "outcome") && !json_object_get(entry, "cause"))
        return fail(error, "it needs an \"outcome\" or a \"cause\"");
    return *g_strstrip(reason) || fail(error, "it needs a \"reason\": the cause that you confirmed");
}

static void expectation_destroy(gpointer data)
{
    struct expectation *expectation = data;

    json_decref(expectation->entry);
    g_free(expectation->origin);
    g_free(expectation);
}

static bool read_file(GPtrArray *expectations, const char *path, GError **error)
{
    g_autoptr(json_t) file = json_read(path, error);
    json_t *entries = json_object_get(file, "expectations"), *entry;
    size_t index;

    if (!file)
        return false;
    if (json_integer_value(json_object_get(file, "version")) != EXPECTATIONS_VERSION ||
        !json_is_array(entries) || json_object_size(file) != 2)
        return fail(error, "%s must be {\"version\": %d, \"expectations\": [...]}", path,
                    EXPECTATIONS_VERSION);
    json_array_foreach (entries, index, entry) {
        struct expectation *expectation = g_new0(struct expectation, 1);

        expectation->entry = json_incref(entry);
        expectation->reason = json_member_text(entry, "reason");
        expectation->count = json_integer_value(json_object_get(entry, "count"));
        expectation->counts_by_input = json_is_object(json_object_get(entry, "count"));
        expectation->names_features = json_object_get(entry, "features") || json_object_get(entry, "without");
        expectation->names_input = json_object_get(entry, "target") || json_object_get(entry, "input");
        expectation->origin = g_strdup_printf("%s: entry %zu", path, index + 1);
        g_ptr_array_add(expectations, expectation);
        if (!check_entry(entry, error)) {
            g_prefix_error(error, "%s: ", expectation->origin);
            return false;
        }
    }
    return true;
}

GPtrArray *expectations_read(char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) expectations = g_ptr_array_new_with_free_func(expectation_destroy);

    for (; paths && *paths; paths++)
        if (!read_file(expectations, *paths, error))
            return NULL;
    return g_steal_pointer(&expectations);
}

static bool key_matches(const struct expectation *expectation, const char *key, const char *text)
{
    return patterns_match(json_object_get(expectation->entry, key), text);
}

bool expectation_names_unwinder(const struct expectation *expectation, const struct run *run)
{
    return key_matches(expectation, "unwinder", run->unwinder);
}

const char *expectation_misspelling(const struct expectation *expectation, const char *unwinder)
{
    const json_t *patterns = json_object_get(expectation->entry, "unwinder");
    g_autofree char *name = g_utf8_casefold(unwinder, -1);

    for (size_t i = 0; i < pattern_count(patterns); i++) {
        g_autofree char *pattern = g_utf8_casefold(pattern_at(patterns, i), -1);

        if (g_pattern_match_simple(pattern, name) && !patterns_match(patterns, unwinder))
            return pattern_at(patterns, i);
    }
    return NULL;
}

const char *expectation_only_symbol(const struct expectation *expectation)
{
    const char *symbol = json_member_text(expectation->entry, "symbol");

    return symbol && !strpbrk(symbol, "*?") ? symbol : NULL;
}

/* As strverscmp(), but 1.6.2 is within the bound 1.6. */
static int compare_to_bound(const char *version, const char *bound)
{
    if (g_str_has_prefix(version, bound) && !g_ascii_isdigit(version[strlen(bound)]))
        return 0;
    return strverscmp(version, bound);
}

bool expectation_covers_version(const struct expectation *expectation, const struct run *run)
{
    const char *version = run->unwinder_version;
    const char *least = json_member_text(expectation->entry, "min_version");
    const char *most = json_member_text(expectation->entry, "max_version");
    const json_t *listed = json_object_get(expectation->entry, "versions");
    bool is_listed = !listed;

    for (size_t i = 0; i < pattern_count(listed); i++)
        is_listed |= compare_to_bound(version, pattern_at(listed, i)) == 0;
    return is_listed && (!least || compare_to_bound(version, least) >= 0) &&
           (!most || compare_to_bound(version, most) <= 0);
}

bool expectation_covers_unwinder(const struct expectation *expectation, const struct run *run)
{
    const struct arch *arch = arch_by_name(run->arch);
    bool arch_matches = key_matches(expectation, "arch", run->arch);

    for (size_t i = 0; arch && arch->aliases[i]; i++)
        arch_matches |= patterns_match(json_object_get(expectation->entry, "arch"), arch->aliases[i]);
    return arch_matches && expectation_names_unwinder(expectation, run) &&
           expectation_covers_version(expectation, run);
}

bool expectation_applies(const struct expectation *expectation, const struct run *run)
{
    g_autofree char *input = g_path_get_basename(run->input);
    const char *label;
    json_t *patterns;

    json_object_foreach (json_object_get(expectation->entry, "labels"), label, patterns)
        if (!patterns_match(patterns, run_label(run, label)))
            return false;
    return expectation_covers_unwinder(expectation, run) && key_matches(expectation, "target", run->target) &&
           key_matches(expectation, "kind", run->kind) && key_matches(expectation, "qemu", run->qemu) &&
           key_matches(expectation, "input", input);
}

static bool all_match(const json_t *patterns, const GPtrArray *words)
{
    list_foreach (const char, word, words)
        if (!patterns_match(patterns, word))
            return false;
    return !patterns || list_length(words);
}

/* One sample that fails in other circumstances shows another fault, which must not hide in the finding. */
static bool every_sample_has(const json_t *patterns, uint64_t sets)
{
    unsigned named = 0;

    if (!patterns)
        return true;
    for (enum circumstance each = 0; each < CIRCUMSTANCE_COUNT; each++)
        named |= patterns_match(patterns, circumstance_name(each)) ? CIRCUMSTANCE_BIT(each) : 0;
    for (uint64_t left = sets; left; left &= left - 1)
        if (!(__builtin_ctzll(left) & named))
            return false;
    return sets;
}

bool expectation_matches(const struct expectation *expectation, const struct finding *finding)
{
    return (!expectation->names_features || list_length(finding->steps)) &&
           key_matches(expectation, "outcome", outcome_name(finding->outcome)) &&
           key_matches(expectation, "cause", cause_name(finding->cause)) &&
           key_matches(expectation, "module", finding->module) &&
           key_matches(expectation, "symbol", finding->symbol) &&
           key_matches(expectation, "id", finding->id) &&
           all_match(json_object_get(expectation->entry, "register"), finding->registers) &&
           all_match(json_object_get(expectation->entry, "excuse"), finding->excuses) &&
           every_sample_has(json_object_get(expectation->entry, "circumstance"), finding->circumstances);
}

bool expectation_matches_steps(const struct expectation *expectation, const struct failed_steps *steps)
{
    const json_t *needed = json_object_get(expectation->entry, "features");
    const json_t *barred = json_object_get(expectation->entry, "without");

    for (size_t i = 0; i < pattern_count(needed); i++)
        if (!texts_contain(steps->features, pattern_at(needed, i)))
            return false;
    for (size_t i = 0; i < pattern_count(barred); i++)
        if (texts_contain(steps->features, pattern_at(barred, i)))
            return false;
    return true;
}

uint64_t expectation_count_samples(const struct expectation *expectation, const struct finding *finding)
{
    uint64_t count = 0;

    if (!expectation_matches(expectation, finding))
        return 0;
    if (!expectation->names_features)
        return finding->count;
    list_foreach (const struct failed_steps, steps, finding->steps)
        count += expectation_matches_steps(expectation, steps) ? ranges_count(steps->ranges) : 0;
    return count;
}

uint64_t expectation_count_on_input(const struct expectation *expectation, const struct run *run)
{
    g_autofree char *input = g_path_get_basename(run->input);

    return json_integer_value(json_object_get(json_object_get(expectation->entry, "count"), input));
}

bool expectation_allows_unsupported(const struct expectation *expectation)
{
    const json_t *outcomes = json_object_get(expectation->entry, "outcome");

    for (size_t i = 0; i < pattern_count(outcomes); i++)
        if (outcome_by_name(pattern_at(outcomes, i)) == OUTCOME_UNSUPPORTED)
            return true;
    return false;
}
