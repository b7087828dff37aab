#include "views/diff_sides.h"

#include <math.h>

#include "base/clock.h"
#include "views/reply.h"

// The chance that two runs of the same thing show any marked change.
#define FALSE_ALARMS 0.01
#define LAMBDA_LINE " at line "

static char *build_key(const struct profile_module *module)
{
    return g_strconcat(module->name, "\n", module->build_id, NULL);
}

// The name of each module, and its build_key(). Containers bring several builds of one name.
static GHashTable *modules_of(const struct profile *profile)
{
    GHashTable *known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 1; i < profile->modules.count; i++) {
        g_hash_table_add(known, g_strdup(profile->modules.at[i].name));
        g_hash_table_add(known, build_key(&profile->modules.at[i]));
    }
    return known;
}

// A rebuild moves code, so what is known only by its address is taken with the rest of its module,
// and what is known by its line with the other lambdas of its function.
static const char *lasting_name(struct diff_sides *sides, const struct profile *profile,
                                const struct profile_function *function)
{
    const char *name = function->name;
    if (*name == '[' && strstr(name, "]+0x"))
        return profile->functions.at[profile->modules.at[function->module].unnamed_function].name;
    if (!strstr(name, "{lambda" LAMBDA_LINE))
        return name;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *line; (line = strstr(name, LAMBDA_LINE));) {
        g_string_append_len(text, name, line - name);
        name = line + strlen(LAMBDA_LINE);
        name += strspn(name, "0123456789");
    }
    return g_string_chunk_insert(sides->names, g_string_append(text, name)->str);
}

// Functions match by name without parameters, and by module. A rebuild may rename a module, so all
// those that the other side lacks count as one.
static void label_functions(struct diff_sides *sides, int side)
{
    const struct profile *profile = sides->of[side].selection->profile;
    g_autoptr(GHashTable) others = modules_of(sides->of[!side].selection->profile);
    sides->of[side].labels = g_new(uint32_t, profile->functions.count);
    for (size_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.at[id];
        const struct profile_module *module = &profile->modules.at[function->module];
        g_autofree char *build = build_key(module);
        const char *name = g_hash_table_contains(others, build)
                               ? function->name
                               : lasting_name(sides, profile, function);

        bool has_module = g_hash_table_contains(others, module->name);
        char *key = g_strconcat(name, "\n", has_module ? module->name : "", NULL);
        uint32_t label = sides->of[side].labels[id] = name_tree_label(sides->tree, key);
        g_array_set_size(sides->functions, sides->tree->labels->len);
        g_array_index(sides->functions, struct diff_function, label) =
            (struct diff_function){name, module->name, module->code_kind};
    }
}

static struct error *set_factor(struct diff_side *side, enum diff_scale scale)
{
    const struct selection *selection = side->selection;
    const struct profile *profile = selection->profile;
    side->factor = selection->timed ? seconds_from_ns(1) : 1;
    if (scale == DIFF_SHARE)
        side->factor = 1 / (double)MAX(side->total.value, 1);
    if (scale != DIFF_RATE)
        return NULL;

    uint64_t end_ns = MIN(selection->to_ns, profile->elapsed_ns);
    uint64_t span_ns = end_ns - MIN(selection->from_ns, end_ns);
    const GPtrArray *pauses = profile_records(profile, &result__pause__descriptor);
    for (unsigned i = 0; i < pauses->len; i++) {
        const Result__Pause *pause = pauses->pdata[i];
        uint64_t from_ns = MAX(pause->start_ns, selection->from_ns);
        uint64_t to_ns = pause->end_ns ? MIN(pause->end_ns, end_ns) : end_ns;
        span_ns -= MIN(span_ns, to_ns - MIN(from_ns, to_ns));
    }
    if (!span_ns)
        return error_new(CODE_NOT_RECORDED, "compare with --by share",
                         "%s covers no time, so it has no rate", profile->id);
    side->factor /= seconds_from_ns(span_ns);
    return NULL;
}

static const char *measure_of(const struct selection *selection)
{
    return selection->timed ? "time" : selection->profile->events.at[selection->event].name;
}

struct error *diff_sides_init(struct diff_sides *sides, struct profile *const *profiles,
                              const struct query *queries, enum diff_scale scale)
{
    sides->scale = scale;
    sides->tree = name_tree_create();
    sides->names = g_string_chunk_new(1024);
    sides->functions = g_array_new(FALSE, TRUE, sizeof(struct diff_function));
    for (int i = 0; i < SIDE_COUNT; i++) {
        struct diff_side *side = &sides->of[i];
        TRY(selection_create(profiles[i], &queries[i], 0, &side->selection));
        const struct sum *total = selection_total(side->selection);
        side->total = (struct amount){total->value, total->samples};
        TRY(set_factor(side, scale));
    }
    const char *before = measure_of(sides->of[BEFORE].selection);
    const char *after = measure_of(sides->of[AFTER].selection);
    if (scale != DIFF_SHARE && !g_str_equal(before, after))
        return error_new(CODE_USAGE, "compare with --by share, or name an --event that both have",
                         "%s measures %s, but %s measures %s", profiles[BEFORE]->id, before,
                         profiles[AFTER]->id, after);
    label_functions(sides, BEFORE);
    label_functions(sides, AFTER);
    return NULL;
}

void diff_sides_deinit(struct diff_sides *sides)
{
    for (int i = 0; i < SIDE_COUNT; i++) {
        selection_destroy(sides->of[i].selection);
        g_free(sides->of[i].labels);
    }
    g_clear_pointer(&sides->tree, name_tree_destroy);
    g_clear_pointer(&sides->names, g_string_chunk_free);
    g_clear_pointer(&sides->functions, g_array_unref);
}

double diff_change(const struct diff_sides *sides, const struct amount *amounts)
{
    return (double)amounts[AFTER].value * sides->of[AFTER].factor -
           (double)amounts[BEFORE].value * sides->of[BEFORE].factor;
}

// What a count adds to the G statistic. It is first moved half a sample towards what was expected,
// since counts are whole numbers and the bell curve is not.
static double deviance(double count, double expected)
{
    double moved = count - CLAMP(count - expected, -0.5, 0.5);
    return 2 * (moved * log(moved / expected) - (moved - expected));
}

// Samples arrive as a Poisson process. Were there no change, they would fall to the two sides in
// inverse proportion to what a sample weighs on each. The G test holds for the few samples of a
// short run beside a long one, where a difference over its standard error does not.
bool diff_is_significant(const struct diff_sides *sides, const struct amount *amounts,
                         uint64_t samples_compared)
{
    double samples_per_unit[SIDE_COUNT];
    for (int i = 0; i < SIDE_COUNT; i++) {
        // A side without any samples has no weight of its own, and borrows the other's.
        const struct diff_side *side = &sides->of[sides->of[i].total.value ? i : !i];
        const struct amount *known = amounts[i].value ? &amounts[i] : &side->total;
        if (!known->value)
            return false;
        samples_per_unit[i] =
            (double)MAX(known->samples, 1) / ((double)known->value * side->factor);
    }
    double samples = (double)diff_samples(amounts);
    double mean = samples / (samples_per_unit[BEFORE] + samples_per_unit[AFTER]);
    // A share varies less the closer it is to the whole.
    double spread = sides->scale == DIFF_SHARE ? 1 - mean : 1;
    if (mean <= 0 || spread < 1e-12)
        return false;
    double statistic = 0;
    for (int i = 0; i < SIDE_COUNT; i++)
        statistic += deviance((double)amounts[i].samples, mean * samples_per_unit[i]) / spread;
    double chance = erfc(sqrt(MAX(statistic, 0) / 2));
    return chance < FALSE_ALARMS * samples / MAX((double)samples_compared, samples);
}

void diff_set_function(json_t *row, const struct diff_sides *sides, uint32_t label)
{
    const struct diff_function *function =
        &g_array_index(sides->functions, struct diff_function, label);
    json_object_set_new(row, "function", json_text(function->name));
    json_object_set_new(row, "module", json_text(function->module));
    json_object_set_new(row, "kind", json_text(code_kind_names[function->kind]));
}

static json_t *json_rounded(double value)
{
    // Adding 0 turns a negative zero into the plain one.
    return json_real(round(value * 1e6) / 1e6 + 0.0);
}

static json_t *difference(const json_t *row, const char *after, const char *before)
{
    const json_t *left = json_object_get(row, after), *right = json_object_get(row, before);
    if (json_typeof(left) != json_typeof(right) || !json_is_number(left))
        return json_null();
    return json_is_real(left) ? json_rounded(json_real_value(left) - json_real_value(right))
                              : json_integer(json_integer_value(left) - json_integer_value(right));
}

void diff_set_figures(json_t *row, const struct diff_sides *sides, const struct amount *amounts,
                      uint64_t samples_compared)
{
    static const char *const keys[][3] = {{"before", "before_s", "before_share"},
                                          {"after", "after_s", "after_share"}};
    static const char *const delta_keys[] = {"delta", "delta_s", "delta_share"};
    for (int i = 0; i < SIDE_COUNT; i++) {
        const struct diff_side *side = &sides->of[i];
        uint64_t value = amounts[i].value;
        json_object_set_new(row, keys[i][0], json_value(side->selection, value));
        json_object_set_new(row, keys[i][1],
                            side->selection->timed ? json_seconds(value) : json_null());
        json_object_set_new(row, keys[i][2], json_share(value, side->total.value));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(delta_keys); i++)
        json_object_set_new(row, delta_keys[i], difference(row, keys[AFTER][i], keys[BEFORE][i]));
    json_object_set_new(row, "change", json_rounded(diff_change(sides, amounts)));
    json_object_set_new(row, "significant",
                        json_boolean(diff_is_significant(sides, amounts, samples_compared)));
}
