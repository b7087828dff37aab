#include "events/request.h"

#include <string.h>

#include "events/lookup.h"

#define LONGEST_EVENT_TEXT 256
#define HIGHEST_PRECISION 3

void plan_event_clear(struct plan_event *event)
{
    g_free(event->name);
    for (unsigned i = 0; i < event->attr_count; i++)
        g_clear_pointer(&event->attrs[i].cpus, g_array_unref);
    *event = (struct plan_event){0};
}

void request_clear(struct request *request)
{
    plan_event_clear(&request->event);
}

struct splitter {
    GPtrArray *texts;
    GArray *groups;
    GString *text;
    unsigned group;
};

static void end_text(struct splitter *splitter)
{
    if (splitter->text->len) {
        g_ptr_array_add(splitter->texts, g_strdup(splitter->text->str));
        g_array_append_val(splitter->groups, splitter->group);
    }
    g_string_truncate(splitter->text, 0);
}

// In "{a,b}:u" the modifiers apply to each member. Returns how many characters they take.
static size_t end_group(struct splitter *splitter, unsigned first, const char *after)
{
    end_text(splitter);
    splitter->group = 0;
    int length = *after == ':' ? (int)strcspn(after, ",") : 0;
    for (unsigned i = first; i < splitter->texts->len; i++) {
        g_autofree char *member = splitter->texts->pdata[i];
        splitter->texts->pdata[i] =
            g_strdup_printf("%s%.*s", member, MIN(length, LONGEST_EVENT_TEXT), after);
    }
    return length;
}

GStrv request_split(const char *text, GArray *groups)
{
    g_autoptr(GString) current = g_string_new(NULL);
    struct splitter splitter = {g_ptr_array_new(), groups, current};
    bool in_terms = false;
    unsigned first_member = 0;
    for (const char *at = text; *at; at++) {
        in_terms ^= *at == '/';
        if (*at == '{' && !splitter.group) {
            end_text(&splitter);
            first_member = splitter.texts->len;
            splitter.group = groups->len + 1;
        } else if (*at == '}' && splitter.group) {
            at += end_group(&splitter, first_member, at + 1);
        } else if (!in_terms && (*at == ',' || g_ascii_isspace(*at))) {
            end_text(&splitter);
        } else {
            g_string_append_c(current, *at);
        }
    }
    end_text(&splitter);
    g_ptr_array_add(splitter.texts, NULL);
    return (GStrv)g_ptr_array_free(splitter.texts, FALSE);
}

struct modifiers {
    bool user, kernel;
    unsigned precision;
    uint64_t period;
    char *name;
    GString *shown; // what stays in the event's name
};

// perf's letters, and VTune's words for the same.
static bool take_letters(const char *text, struct modifiers *modifiers)
{
    const char *letters = g_ascii_strcasecmp(text, "user") == 0  ? "u"
                          : g_ascii_strcasecmp(text, "sup") == 0 ? "k"
                                                                 : text;
    if (!*letters || letters[strspn(letters, "ukpUKP")])
        return false;
    for (const char *letter = letters; *letter; letter++) {
        modifiers->user |= g_ascii_tolower(*letter) == 'u';
        modifiers->kernel |= g_ascii_tolower(*letter) == 'k';
        modifiers->precision += *letter == 'P' ? HIGHEST_PRECISION : *letter == 'p';
        g_string_append_c(modifiers->shown, *letter == 'P' ? 'P' : g_ascii_tolower(*letter));
    }
    return true;
}

// Sets `taken` if the term is one of ours, and not the PMU's or libpfm's.
static struct error *take_setting(const char *term, struct modifiers *modifiers, bool *taken)
{
    g_autofree char *key = g_ascii_strdown(term, (gssize)strcspn(term, "="));
    const char *value = term + strlen(key) + (term[strlen(key)] == '=');
    *taken = true;
    if (g_str_equal(key, "name") && *value) {
        g_free(modifiers->name);
        modifiers->name = g_strdup(value);
    } else if (g_str_equal(key, "period") || g_str_equal(key, "sa")) {
        char *end = NULL;
        modifiers->period = g_ascii_strtoull(value, &end, g_str_has_prefix(value, "0x") ? 16 : 10);
        if (*end || !modifiers->period || modifiers->period > INT64_MAX)
            return error_new(CODE_EVENT_UNKNOWN, "give a whole number above 0: NAME/period=10000/",
                             "'%s' is not a period", value);
    } else {
        *taken = false;
    }
    return NULL;
}

// Takes our own parts out of a list, leaving the first `keep` alone, and joins what remains.
static struct error *take_parts(const char *list, const char *separator, unsigned keep,
                                struct modifiers *modifiers, char **rest)
{
    g_auto(GStrv) parts = g_strsplit(list, separator, -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (unsigned i = 0; parts[i]; i++) {
        bool taken = i >= keep && *separator == ':' && take_letters(parts[i], modifiers);
        if (i >= keep && !taken)
            TRY(take_setting(g_strstrip(parts[i]), modifiers, &taken));
        if (!taken)
            g_ptr_array_add(kept, parts[i]);
    }
    g_ptr_array_add(kept, NULL);
    *rest = g_strjoinv(separator, (GStrv)kept->pdata);
    return NULL;
}

static struct error *parse_parts(const struct machine *machine, const char *text,
                                 struct modifiers *modifiers, struct request *request)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    unsigned count = g_strv_length(parts);
    if ((count != 1 && count != 3) || strlen(text) > LONGEST_EVENT_TEXT || !*parts[0])
        return error_new(CODE_EVENT_UNKNOWN, "write NAME, NAME:u, NAME/period=N/ or PMU/TERMS/",
                         "cannot read '%.80s' as an event", text);
    g_autofree char *name = NULL;
    g_autofree char *terms = NULL;
    g_autofree char *unknown = NULL;
    TRY(take_parts(parts[0], ":", 1, modifiers, &name));
    if (count == 1)
        return lookup_name(machine, name, request);
    TRY(take_parts(parts[1], ",", 0, modifiers, &terms));
    TRY(take_parts(parts[2] + (*parts[2] == ':'), ":", 0, modifiers, &unknown));
    if (*unknown)
        return error_new(CODE_EVENT_UNKNOWN, "use u (user mode), k (kernel mode) or p (precise)",
                         "'%s' is not a modifier", unknown);
    g_autofree char *pmu = g_ascii_strdown(name, -1);
    g_autofree char *type = machine_pmu_file(machine, pmu, "type");
    return type || *terms ? lookup_terms(machine, pmu, terms, request)
                          : lookup_name(machine, name, request);
}

struct error *request_parse(const struct machine *machine, const char *text,
                            struct request *request)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    struct modifiers modifiers = {.shown = shown};
    struct error *error = parse_parts(machine, text, &modifiers, request);
    g_autofree char *given_name = modifiers.name;
    TRY(error);

    struct plan_event *event = &request->event;
    g_autofree char *name = event->name;
    const char *colon = shown->len && !g_str_has_suffix(name, "/") ? ":" : "";
    g_autofree char *full = g_strconcat(name, colon, shown->str, NULL);
    event->name = g_utf8_make_valid(given_name ?: full, -1);
    event->period = modifiers.period;
    request->user_only = modifiers.user && !modifiers.kernel;
    request->kernel_only = modifiers.kernel && !modifiers.user;
    request->precision = MIN(HIGHEST_PRECISION, MAX(request->precision, modifiers.precision));
    return NULL;
}
