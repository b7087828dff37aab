#include "symbols/kernel_answers.h"

#include "symbols/protocol.h"

static void put_report(const struct kernel_symbols *symbols, GByteArray *answer)
{
    struct report report = {.level = LEVEL_SYMBOLS,
                            .symbols_from = "kallsyms",
                            .looked_in = g_ptr_array_new(),
                            .diagnoses = diagnoses_new()};
    g_ptr_array_add(report.looked_in, "/proc/kallsyms");
    if (!kernel_symbols_are_visible(symbols)) {
        report.level = LEVEL_NOTHING;
        report.symbols_from = NULL;
        diagnoses_add(report.diagnoses, CODE_NO_SYMBOLS, SEVERITY_WARNING,
                      "record as root, or run: sudo sysctl kernel.kptr_restrict=0",
                      "the kernel's functions have no names: /proc/kallsyms hides their addresses");
    }
    report_put(answer, &report);
    report_clear(&report);
}

static void names_free(void *names)
{
    demangled_clear(names);
    g_free(names);
}

static const struct demangled *names_of(GHashTable *known, const struct kernel_symbol *symbol)
{
    struct demangled *names = g_hash_table_lookup(known, GSIZE_TO_POINTER(symbol->start));
    if (names)
        return names;
    names = g_new(struct demangled, 1);
    *names = demangle(symbol->name);
    if (*symbol->module) {
        g_free(names->full_name);
        names->full_name = g_strdup_printf("%s [%s]", names->name, symbol->module);
    }
    g_hash_table_insert(known, GSIZE_TO_POINTER(symbol->start), names);
    return names;
}

static void put_names(const struct kernel_symbols *symbols, const char *module_name,
                      struct bytes addresses, GByteArray *answer)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, names_free);
    struct chain_encoder encoder = chain_encoder_init(answer);
    while (addresses.left >= sizeof(uint64_t)) {
        struct kernel_symbol symbol;
        bool has_symbol = kernel_symbols_find(symbols, bytes_u64(&addresses), &symbol);
        if (!has_symbol) {
            symbol = (struct kernel_symbol){0};
            g_strlcpy(symbol.name, module_name, sizeof symbol.name);
        }
        chain_put(&encoder, symbol.start, 0, has_symbol,
                  &(struct chain_link){.names = names_of(known, &symbol)}, 1);
    }
    chain_encoder_deinit(&encoder);
}

void kernel_answer(const struct kernel_symbols *symbols, struct bytes question, GByteArray *answer)
{
    enum question kind = bytes_u8(&question);
    struct module_description module = description_take(&question);
    if (kind == ASK_REPORT)
        put_report(symbols, answer);
    if (kind == ASK_NAMES)
        put_names(symbols, module.name, question, answer);
}
