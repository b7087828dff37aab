#include "symbols/kernel.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "symbols/ranges.h"

// The list gives no sizes, and the last function of a module is followed by unlisted memory.
#define LARGEST_FUNCTION (128 * 1024)
#define ANSWER_SIZE 640

struct kernel_symbols {
    int program_fd, answer_fd;
    char *text;
    GArray *ranges; // the values are offsets in `text`
};

#define INSTRUCTION(operation, to, from, offset, value) \
    ((struct bpf_insn){operation, to, from, offset, value})
#define LOAD_MAP_VALUE(to, fd)                                               \
    INSTRUCTION(BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_VALUE, 0, fd), \
        INSTRUCTION(0, 0, 0, 0, 0)
#define SET(to, value) INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)

static int create_cell(uint32_t size, uint32_t flags)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
    return bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t), size, 1, &options);
}

// The program is `bpf_snprintf(answer, sizeof answer, "%pS", &argument, sizeof argument)`. It is
// attached to nothing, and runs only when we ask.
static int load_program(int answer_fd)
{
    static const char format[8] = "%pS";
    AUTO_FD int format_fd = create_cell(sizeof format, BPF_F_RDONLY_PROG);
    if (format_fd < 0 || bpf_map_update_elem(format_fd, &(uint32_t){0}, format, BPF_ANY) != 0 ||
        bpf_map_freeze(format_fd) != 0)
        return -1;
    const struct bpf_insn program[] = {
        INSTRUCTION(BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1, 0, 0),
        INSTRUCTION(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, -8, 0),
        LOAD_MAP_VALUE(BPF_REG_1, answer_fd),
        SET(BPF_REG_2, ANSWER_SIZE),
        LOAD_MAP_VALUE(BPF_REG_3, format_fd),
        INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0),
        INSTRUCTION(BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_4, 0, 0, -8),
        SET(BPF_REG_5, sizeof(uint64_t)),
        INSTRUCTION(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf),
        INSTRUCTION(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
    };
    // The kernel offers that helper only under this declaration.
    return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "hotline_names", "GPL", program,
                         G_N_ELEMENTS(program), NULL);
}

static bool ask_kernel(const struct kernel_symbols *symbols, uint64_t address, char *answer)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    return bpf_prog_test_run_opts(symbols->program_fd, &run) == 0 &&
           bpf_map_lookup_elem(symbols->answer_fd, &(uint32_t){0}, answer) == 0;
}

struct kernel_symbols *kernel_symbols_create(void)
{
    struct kernel_symbols *symbols = g_new0(struct kernel_symbols, 1);
    symbols->answer_fd = create_cell(ANSWER_SIZE, 0);
    symbols->program_fd = symbols->answer_fd < 0 ? -1 : load_program(symbols->answer_fd);
    char answer[ANSWER_SIZE];
    if (symbols->program_fd >= 0 && ask_kernel(symbols, 0, answer))
        return symbols;
    kernel_symbols_destroy(symbols);
    char *text = NULL;
    g_file_get_contents("/proc/kallsyms", &text, NULL, NULL);
    return kernel_symbols_parse(text ?: g_strdup(""));
}

// A line is "ADDRESS TYPE NAME", and then a tab and "[MODULE]" for a module's.
struct kernel_symbols *kernel_symbols_parse(char *text)
{
    struct kernel_symbols *symbols = g_new(struct kernel_symbols, 1);
    *symbols = (struct kernel_symbols){-1, -1, text, ranges_new()};
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        uint64_t start = g_ascii_strtoull(line, &line, 16);
        if (start && strlen(line) > 3)
            ranges_add(symbols->ranges, start, start + LARGEST_FUNCTION, line + 1 - text);
    }
    ranges_sort(symbols->ranges);
    return symbols;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    fd_clear(&symbols->program_fd);
    fd_clear(&symbols->answer_fd);
    g_free(symbols->text);
    g_clear_pointer(&symbols->ranges, g_array_unref);
    g_free(symbols);
}

bool kernel_symbols_are_visible(const struct kernel_symbols *symbols)
{
    return !symbols->ranges || symbols->ranges->len;
}

// `text` starts with the name, which `name_ends` end, and may go on to "[MODULE]".
static void take_names(const char *text, const char *name_ends, struct kernel_symbol *symbol)
{
    const char *module = strchr(text, '[') ?: "[";
    g_strlcpy(symbol->name, text, MIN(strcspn(text, name_ends) + 1, sizeof symbol->name));
    g_strlcpy(symbol->module, module + 1, MIN(strcspn(module, " ]"), sizeof symbol->module));
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol)
{
    if (!symbols->ranges) {
        // "NAME+0xOFFSET/0xSIZE [MODULE]", or only the address.
        char answer[ANSWER_SIZE];
        const char *plus = ask_kernel(symbols, address, answer) ? strchr(answer, '+') : NULL;
        if (!plus)
            return false;
        symbol->start = address - g_ascii_strtoull(plus + 1, NULL, 16);
        take_names(answer, "+", symbol);
        return true;
    }
    const struct range *range = ranges_find(symbols->ranges, address);
    // The kernel lists the best of aliases first.
    while (range && range > (const struct range *)symbols->ranges->data &&
           range[-1].start == range->start)
        range--;
    if (!range || !strchr("tTwW", symbols->text[range->value]))
        return false;
    symbol->start = range->start;
    take_names(symbols->text + range->value + 2, "\t", symbol);
    return true;
}
