#include "runtimes/jit_names.h"

// "long com.shop.Ledger.reconcile(long)"
static void parse_java(const char *name, struct managed_function *function)
{
    const char *space = strchr(name, ' '), *parameters = strchr(name, '(');
    if (!space || !parameters || parameters < space || !memchr(space, '.', parameters - space))
        return;
    function->name = g_strndup(space + 1, parameters - space - 1);
    function->full_name = g_strdup(space + 1);
}

// "instance int64 [Shop] Shop.Ledger::Reconcile(int64)[OptimizedTier1]"
static void parse_dotnet(const char *name, struct managed_function *function)
{
    const char *method = strstr(name, "::"), *end = strrchr(name, ')');
    const char *assembly_end = method ? g_strrstr_len(name, method - name, "] ") : NULL;
    const char *parameters = method ? strchr(method, '(') : NULL;
    if (!assembly_end || !parameters || end < parameters)
        return;
    const char *start = assembly_end + strlen("] ");
    function->name = g_strndup(start, parameters - start);
    function->full_name = g_strndup(start, end + 1 - start);
}

// Cuts ":NUMBER" off the end, and gives it; 0 if there is none.
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    guint64 number = 0;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &number, NULL))
        *colon = '\0';
    return (uint32_t)number;
}

// "JS:*settle /srv/shop/orders.js:12:16", where the mark tells the tier. Names and paths may both
// hold spaces.
static void parse_node(const char *name, struct managed_function *function)
{
    static const char *const tags[] = {"JS",   "LazyCompile", "Function", "InterpretedFunction",
                                       "Eval", "Script",      NULL};
    g_autofree char *tag = g_strndup(name, strcspn(name, ":"));
    if (!g_strv_contains(tags, tag) || !name[strlen(tag)])
        return;
    const char *start = name + strlen(tag) + 1;
    start += strspn(start, "~^+*'");
    const char *space = strstr(start, " file://") ?: strstr(start, " /") ?: strrchr(start, ' ');
    if (!space)
        return;
    g_autofree char *script = g_strdup(space + 1);
    uint32_t last = cut_number(script);
    function->first_line = cut_number(script) ?: last;
    function->path = g_filename_from_uri(script, NULL, NULL) ?: g_strdup(script);
    g_autofree char *file_name = g_path_get_basename(function->path);
    function->name = space > start
                         ? g_strndup(start, space - start)
                         : g_strdup_printf("[anonymous %s:%u]", file_name, function->first_line);
    function->full_name = g_strdup_printf("%.*s %s:%u", (int)(space - start), start, function->path,
                                          function->first_line);
    g_strchug(function->full_name);
}

struct managed_function jit_name_parse(enum runtime_kind kind, const char *name)
{
    struct managed_function function = {0};
    if (kind == RUNTIME_JAVA)
        parse_java(name, &function);
    else if (kind == RUNTIME_DOTNET)
        parse_dotnet(name, &function);
    else
        parse_node(name, &function);
    if (!function.name)
        function.name = g_strdup(name);
    return function;
}
