#include <sys/mman.h>

#include "base/cleanup.h"
#include "check.h"
#include "runtimes/jit_files.h"
#include "runtimes/jit_names.h"
#include "runtimes/python_code.h"

static void names_lose_what_their_compiler_added(UNUSED_STATE)
{
    static const struct {
        enum runtime_kind kind;
        const char *given, *name, *path;
        uint32_t line;
    } cases[] = {
        {RUNTIME_JAVA, "long[] shop.Till.sum(int, java.lang.String)", "shop.Till.sum"},
        {RUNTIME_JAVA, "StubRoutines (1)", "StubRoutines (1)"},
        {RUNTIME_NODE, "JS:*sum /srv/my shop/till.js:12:16", "sum", "/srv/my shop/till.js", 12},
        {RUNTIME_NODE, "LazyCompile:~get total file:///srv/a%20b.mjs:7", "get total",
         "/srv/a b.mjs", 7},
        {RUNTIME_NODE, "JS:^ node:internal/timers:40:3", "[anonymous timers:40]",
         "node:internal/timers", 40},
        {RUNTIME_NODE, "RegExp:a b:1", "RegExp:a b:1"},
        {RUNTIME_DOTNET,
         "instance class [Lib]List`1<int32> [Shop] Shop.Till::Sum(int64)[OptimizedTier1]",
         "Shop.Till::Sum"},
        {RUNTIME_OTHER, "JS", "JS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct managed_function function = jit_name_parse(cases[i].kind, cases[i].given);
        assert_string_equal(function.name, cases[i].name);
        assert_string_equal(function.path ?: "", cases[i].path ?: "");
        assert_int_equal(function.first_line, cases[i].line);
        managed_function_clear(&function);
    }
}

static const char *name_at(const struct code_map *map, uint64_t runtime_addr)
{
    const struct code_range *range = code_map_find(map, runtime_addr);
    return range ? range->name : "";
}

static void a_perf_map_is_followed_as_it_grows(UNUSED_STATE)
{
    AUTO_FD int fd = memfd_create("map", 0);
    struct jit_file file = {fd};
    struct code_map *map = code_map_create();
    dprintf(fd, "0x1000 0x100 old one\r\n\nnot a line\n2000 10 kept\n10f0 20 ne");
    assert_true(perf_map_read(&file, true, map));
    assert_string_equal(name_at(map, 0x10ff), "old one");
    assert_string_equal(name_at(map, 0x1100), "");

    dprintf(fd, "w\n");
    perf_map_read(&file, false, map);
    assert_string_equal(name_at(map, 0x10ff), "old one");
    perf_map_read(&file, true, map);
    assert_string_equal(name_at(map, 0x10ff), "new");
    assert_string_equal(name_at(map, 0x1000), "");
    assert_string_equal(name_at(map, 0x200f), "kept");

    assert_int_equal(ftruncate(fd, 0), 0);
    perf_map_read(&file, true, map);
    assert_string_equal(name_at(map, 0x200f), "");
    code_map_destroy(map);
}

static void a_perf_map_is_read_however_it_was_saved(UNUSED_STATE)
{
    AUTO_FD int fd = memfd_create("map", 0);
    struct jit_file file = {fd};
    struct code_map *map = code_map_create();
    dprintf(fd, "\xef\xbb\xbf"
                "A000 1F marked\r\n \r\n 0XB000\t0X10\ttabbed \n");
    dprintf(fd, "%-65536s%s\n", "1 1 long", "a000 10 tail of a long line");
    assert_true(lseek(fd, (1L << 40) + 7, SEEK_SET) > 0);
    dprintf(fd, "c000 10 after a hole\nd000 10 hal");
    assert_true(perf_map_read(&file, true, map));
    assert_string_equal(name_at(map, 0xa000), "marked");
    assert_string_equal(name_at(map, 0xb00f), "tabbed");
    assert_string_equal(name_at(map, 0xc000), "after a hole");
    assert_string_equal(name_at(map, 0xd000), "");
    assert_non_null(strstr(file.flaw, "half-written"));

    lseek(fd, 0, SEEK_END);
    dprintf(fd, "f\n");
    perf_map_read(&file, true, map);
    assert_null(file.flaw);
    dprintf(fd, "-2000 10 negative\n");
    perf_map_read(&file, true, map);
    assert_string_equal(name_at(map, -0x2000), "");
    assert_non_null(strstr(file.flaw, "hexadecimal"));
    code_map_destroy(map);
}

static void write_record(int fd, uint32_t kind, uint64_t time_ns, uint64_t start, uint64_t other,
                         const char *name)
{
    uint64_t words[8] = {kind | sizeof words << 32, time_ns, 0, 0, start, other};
    g_strlcpy((char *)&words[7], name, sizeof *words);
    assert_int_equal(write(fd, words, sizeof words), sizeof words);
}

static void a_jitdump_is_applied_up_to_a_time(UNUSED_STATE)
{
    enum { LOAD, MOVE, DEBUG_INFO };
    AUTO_FD int fd = memfd_create("dump", 0);
    const uint32_t header[10] = {0x4A695444, 1, sizeof header};
    assert_int_equal(write(fd, header, sizeof header), sizeof header);
    write_record(fd, LOAD, 10, 0x1000, 0x100, "first");
    write_record(fd, DEBUG_INFO, 15, 0x1000, 0x100, "lines");
    write_record(fd, LOAD, 20, 0x1000, 0x80, "second");
    write_record(fd, MOVE, 30, 0x1000, 0x5000, "");
    struct jit_file file = {fd};
    struct code_map *map = code_map_create();
    assert_false(jitdump_read(&file, 19, map));
    assert_string_equal(name_at(map, 0x1000), "first");
    assert_false(jitdump_read(&file, 20, map));
    assert_string_equal(name_at(map, 0x1000), "second");
    assert_true(jitdump_read(&file, 30, map));
    assert_string_equal(name_at(map, 0x1000), "");
    assert_string_equal(name_at(map, 0x507f), "second");
    code_map_destroy(map);
}

// Python itself gives the line of every instruction of some of its library, after each line table.
static const char lines_script[] =
    "import argparse\n"
    "for code in (f.__code__ for f in vars(argparse.ArgumentParser).values() if hasattr(f, "
    "'__code__')):\n"
    "    print(code.co_firstlineno, code.co_linetable.hex(), *(p[0] or 0 for p in "
    "code.co_positions()))\n";

static unsigned check_lines(const char *row)
{
    g_auto(GStrv) words = g_strsplit(row, " ", -1);
    GByteArray *table = g_byte_array_new();
    for (const char *digit = words[1]; *digit; digit += 2)
        g_byte_array_append(
            table, &(uint8_t){g_ascii_xdigit_value(digit[0]) * 16 + g_ascii_xdigit_value(digit[1])},
            1);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(table);
    struct python_function function = {.function.first_line = strtoul(words[0], NULL, 10),
                                       .line_table = bytes};
    int unit = 0;
    for (; words[unit + 2]; unit++)
        assert_int_equal(python_function_line(&function, 2 * unit),
                         strtoul(words[unit + 2], NULL, 10));
    return unit;
}

static void python_lines_are_those_that_python_gives(UNUSED_STATE)
{
    g_autofree char *output = NULL;
    const char *command[] = {"/usr/bin/python3", "-c", lines_script, NULL};
    assert_true(
        g_spawn_sync(NULL, (char **)command, NULL, 0, NULL, NULL, &output, NULL, NULL, NULL));
    g_auto(GStrv) rows = g_strsplit(g_strchomp(output), "\n", -1);
    unsigned checked = 0;
    for (char **row = rows; *row; row++)
        checked += check_lines(*row);
    assert_true(checked > 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_what_their_compiler_added),
        cmocka_unit_test(a_perf_map_is_followed_as_it_grows),
        cmocka_unit_test(a_perf_map_is_read_however_it_was_saved),
        cmocka_unit_test(a_jitdump_is_applied_up_to_a_time),
        cmocka_unit_test(python_lines_are_those_that_python_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
