#include "symbols/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

// The demangler's stack use grows with the symbol, and its output can grow exponentially.
#define LONGEST_SYMBOL 8192
#define LONGEST_NAME 4096

static const char *const clone_marks[] = {
    ".cold",       ".part.", ".constprop.", ".isra.",       ".lto_priv.", ".localalias",
    ".simdclone.", ".llvm.", ".__uniq.",    ".specialized", ".__part.",   ".clone.",
};
static const char *const region_marks[] = {"._omp_fn.", ".omp_outlined", "..omp_par"};

struct output {
    GString *text;
    jmp_buf too_long;
};

static void append_piece(const char *piece, size_t size, void *data)
{
    struct output *output = data;
    g_string_append_len(output->text, piece, (gssize)size);
    if (output->text->len > LONGEST_NAME)
        longjmp(output->too_long, 1);
}

static bool decode_into(struct output *output, const char *symbol, int options)
{
    if (setjmp(output->too_long)) {
        g_string_append(g_string_truncate(output->text, LONGEST_NAME), "...");
        return true;
    }
    // Rust's older scheme is also valid C++, so it has to be tried first.
    if (rust_demangle_callback(symbol, 0, append_piece, output))
        return true;
    g_string_truncate(output->text, 0);
    return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append_piece,
                                      output);
}

static char *decode(const char *symbol, int options)
{
    struct output output = {.text = g_string_new(NULL)};
    if (strlen(symbol) > LONGEST_SYMBOL || !decode_into(&output, symbol, options))
        g_string_overwrite_len(g_string_truncate(output.text, 0), 0, symbol,
                               (gssize)strnlen(symbol, LONGEST_NAME));
    g_string_replace(output.text, "[abi:cxx11]", "", 0);
    return g_string_free(output.text, false);
}

static char *joined(const char *module, const char *separator, size_t separator_size)
{
    return g_strdup_printf("%.*s::%s", (int)(separator - module), module,
                           separator + separator_size);
}

// Procedures of modules, as gfortran and flang spell them.
static char *decode_fortran(const char *symbol)
{
    const char *separator = NULL;
    if (g_str_has_prefix(symbol, "__") && (separator = strstr(symbol + 2, "_MOD_")))
        return joined(symbol + 2, separator, strlen("_MOD_"));
    if (g_str_has_prefix(symbol, "_QM") && (separator = strchr(symbol, 'P')))
        return joined(symbol + 3, separator, 1);
    return g_strndup(symbol + (g_str_has_prefix(symbol, "_QP") && symbol[3] ? 3 : 0), LONGEST_NAME);
}

static const char *first_mark(const char *symbol, const char *const *marks, size_t count)
{
    const char *first = NULL;
    for (size_t i = 0; i < count && *symbol; i++) {
        const char *mark = strstr(symbol + 1, marks[i]);
        if (mark && (!first || mark < first))
            first = mark;
    }
    return first;
}

static void remove_suffixes(char *symbol)
{
    symbol[strcspn(symbol, "@")] = '\0';
    const char *mark = first_mark(symbol, clone_marks, G_N_ELEMENTS(clone_marks));
    if (mark)
        symbol[mark - symbol] = '\0';
    // Nested functions and static variables are numbered.
    char *dot = strrchr(symbol, '.');
    if (dot && *symbol != '.' && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
}

static void append_region(char **name, const char *number)
{
    g_autofree char *parent = *name;
    int digits = (int)strspn(number, "0123456789");
    *name =
        g_strdup_printf("%s [parallel region%s%.*s]", parent, digits ? " " : "", digits, number);
}

struct demangled demangle(const char *symbol)
{
    const char *region = first_mark(symbol, region_marks, G_N_ELEMENTS(region_marks));
    g_autofree char *plain = g_strndup(symbol, region ? (size_t)(region - symbol) : strlen(symbol));
    remove_suffixes(plain);

    struct demangled result;
    if (symbol_is_mangled(plain)) {
        result.name = decode(plain, DMGL_ANSI);
        result.full_name = decode(plain, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
    } else {
        result.name = decode_fortran(*plain ? plain : symbol);
        result.full_name = g_strdup(result.name);
    }
    if (region) {
        append_region(&result.name, "");
        append_region(&result.full_name, region + strcspn(region, "0123456789"));
    }
    return result;
}

void demangled_clear(struct demangled *demangled)
{
    g_clear_pointer(&demangled->name, g_free);
    g_clear_pointer(&demangled->full_name, g_free);
}

bool symbol_is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

bool symbol_is_fragment(const char *symbol)
{
    return strstr(symbol, ".cold") || strstr(symbol, ".part.") || strstr(symbol, ".__part.") ||
           first_mark(symbol, region_marks, G_N_ELEMENTS(region_marks));
}
