#include "check.h"
#include "elf_builder.h"
#include "symbols/kernel.h"
#include "symbols/ranges.h"
#include "symbols/symtab.h"
#include "views/asm_decode.h"

#define TEXT BUILT_SECTION_SPACING

static void the_innermost_range_is_found(UNUSED_STATE)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GArray) ranges = ranges_new();
        for (uint32_t i = 0; i < 20; i++) {
            uint64_t start = g_rand_int_range(random, 0, 200);
            ranges_add(ranges, start, start + g_rand_int_range(random, 0, 40), i);
        }
        ranges_sort(ranges);
        for (uint64_t address = 0; address < 250; address++) {
            const struct range *wanted = NULL;
            struct range gap = {0, UINT64_MAX}, narrowed = gap;
            for (unsigned i = 0; i < ranges->len; i++) {
                const struct range *range = &g_array_index(ranges, struct range, i);
                if (range->start > address)
                    gap.end = MIN(gap.end, range->start);
                else if (range->end <= address)
                    gap.start = MAX(gap.start, range->end);
                else
                    wanted = range;
            }
            assert_ptr_equal(ranges_find(ranges, address), wanted);
            ranges_narrow_gap(ranges, address, &narrowed);
            assert_true(wanted || (narrowed.start == gap.start && narrowed.end == gap.end));
        }
    }
}

static void symbols_are_demangled(UNUSED_STATE)
{
    static const char *const cases[][3] = {
        {"parse", "parse", "parse"},
        {"parse.constprop.0.isra.0", "parse", "parse"},
        {"parse.cold", "parse", "parse"},
        {"memcpy@@GLIBC_2.14", "memcpy", "memcpy"},
        {"_ZN3geo4areaEi.part.0", "geo::area", "geo::area(int)"},
        {"_ZNK3geo4Grid4nameB5cxx11Ev", "geo::Grid::name", "geo::Grid::name() const"},
        {"_Z3maxIiET_S0_S0_", "max<int>", "max<int>(int, int)"},
        {"_ZN5orbit4step17h0123456789abcdefE.llvm.42", "orbit::step", "orbit::step"},
        {"_RNvCs15kBYyAo9fc_5orbit4step", "orbit::step", "orbit::step"},
        {"__field_MOD_relax", "field::relax", "field::relax"},
        {"_QMfieldPrelax", "field::relax", "field::relax"},
        {"__field_MOD_relax._omp_fn.1", "field::relax [parallel region]",
         "field::relax [parallel region 1]"},
        {"_Z5sweepv.omp_outlined", "sweep [parallel region]", "sweep() [parallel region]"},
        {"_Znonsense", "_Znonsense", "_Znonsense"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct demangled names = demangle(cases[i][0]);
        assert_string_equal(names.name, cases[i][1]);
        assert_string_equal(names.full_name, cases[i][2]);
        demangled_clear(&names);
    }
}

// Each parameter is a pair of the one before it, so the name doubles thirty times.
static void a_name_that_explodes_is_cut(UNUSED_STATE)
{
    g_autoptr(GString) symbol = g_string_new("_Z1f1pIiiE");
    for (int i = 0; i < 30; i++) {
        char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        g_string_append_printf(symbol, "S_IS%c_S%c_E", last, last);
    }
    struct demangled names = demangle(symbol->str);
    assert_string_equal(names.name, "f");
    assert_in_range(strlen(names.full_name), 4000, 5000);
    demangled_clear(&names);
}

#define SYMBOL(name, type, binding, start, size)              \
    {                                                         \
        name, ELF64_ST_INFO(binding, type), 0, 1, start, size \
    }

static void no_symbol_claims_more_than_its_own(UNUSED_STATE)
{
    static const char names[] = "\0__GI_write\0write\0label\0inner\0table";
    const Elf64_Sym symbols[] = {
        SYMBOL(1, STT_FUNC, STB_LOCAL, TEXT, 0x40),
        SYMBOL(12, STT_FUNC, STB_WEAK, TEXT, 0x40),
        SYMBOL(24, STT_FUNC, STB_LOCAL, TEXT + 0x10, 0x10),
        SYMBOL(18, STT_NOTYPE, STB_GLOBAL, TEXT + 0x80, 0),
        SYMBOL(30, STT_OBJECT, STB_GLOBAL, 0x900000, 0x100),
    };
    AUTO_MAPPED_ELF file = elf_build(
        EM_X86_64, (struct built_section[]){{".text", SHT_PROGBITS, NULL, 0x100},
                                            {".strtab", SHT_STRTAB, names, sizeof names},
                                            {".symtab", SHT_SYMTAB, symbols, sizeof symbols, 2},
                                            {0}});
    struct symtab *symtab = symtab_create(&(struct symtab_inputs){file, .module_name = "app"});
    static const struct {
        uint64_t offset;
        const char *name;
    } cases[] = {{0, "write"},    {0x10, "inner"},         {0x20, "write"},
                 {0x3f, "write"}, {0x40, "[app]+0x10040"}, {0x7f, "[app]+0x10040"},
                 {0x80, "label"}, {0xff, "label"},         {0x100, "[app]+0x0"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(symtab_function(symtab, TEXT + cases[i].offset)->names.name,
                            cases[i].name);

    g_autofree char *variable = symtab_variable(symtab, 0x900040);
    assert_string_equal(variable, "table+0x40");
    assert_null(symtab_variable(symtab, 0x900100));
    g_autoptr(GPtrArray) matches = symtab_match(symtab, "*write");
    assert_int_equal(matches->len, 1);
    symtab_destroy(symtab);
}

static void aarch64_stubs_are_named(UNUSED_STATE)
{
    static const char names[] = "\0puts\0exit";
    const Elf64_Sym symbols[] = {{0}, {1}, {6}};
    const Elf64_Rela slots[] = {{TEXT + 0x1010, ELF64_R_INFO(1, R_AARCH64_JUMP_SLOT)},
                                {TEXT + 0x1018, ELF64_R_INFO(2, R_AARCH64_JUMP_SLOT)}};
    // adrp x16, next page; ldr x17, [x16, slot]; add x16, x16, slot; br x17
    const uint32_t stubs[] = {0xb0000010, 0xf9400a11, 0x91004210, 0xd61f0220,
                              0xb0000010, 0xf9400e11, 0x91006210, 0xd61f0220};
    AUTO_MAPPED_ELF file = elf_build(
        EM_AARCH64, (struct built_section[]){{".plt", SHT_PROGBITS, stubs, sizeof stubs},
                                             {".dynstr", SHT_STRTAB, names, sizeof names},
                                             {".dynsym", SHT_DYNSYM, symbols, sizeof symbols, 2},
                                             {".rela.plt", SHT_RELA, slots, sizeof slots, 3},
                                             {0}});
    struct symtab *symtab = symtab_create(&(struct symtab_inputs){file, .module_name = "app"});
    assert_string_equal(symtab_function(symtab, TEXT + 12)->names.name, "puts@plt");
    assert_string_equal(symtab_function(symtab, TEXT + 16)->names.name, "exit@plt");
    symtab_destroy(symtab);
}

static void kallsyms_names_code_only(UNUSED_STATE)
{
    struct kernel_symbols *symbols =
        kernel_symbols_parse(g_strdup("ffffffff81000000 T schedule\n"
                                      "ffffffff81000000 t alias\n"
                                      "ffffffff81000100 D jiffies\n"
                                      "ffffffffc0000000 t xfs_read\t[xfs]\n"));
    struct kernel_symbol symbol;
    assert_true(kernel_symbols_find(symbols, 0xffffffff810000ff, &symbol));
    assert_string_equal(symbol.name, "schedule");
    assert_string_equal(symbol.module, "");
    assert_true(kernel_symbols_find(symbols, 0xffffffffc0000010, &symbol));
    assert_string_equal(symbol.name, "xfs_read");
    assert_string_equal(symbol.module, "xfs");
    assert_false(kernel_symbols_find(symbols, 0xffffffff81000100, &symbol));
    assert_false(kernel_symbols_find(symbols, 0xffffffffd0000000, &symbol));
    kernel_symbols_destroy(symbols);

    symbols = kernel_symbols_parse(g_strdup("0000000000000000 T schedule\n"));
    assert_false(kernel_symbols_are_visible(symbols));
    kernel_symbols_destroy(symbols);
}

static GArray *decode(const char *architecture, const void *bytes, size_t size)
{
    GArray *instructions = NULL;
    assert_ok(asm_decode(architecture,
                         &(Result__Code){.address = 0x1000, .bytes = {size, (uint8_t *)bytes}},
                         &instructions));
    return instructions;
}

static void both_architectures_are_disassembled(UNUSED_STATE)
{
    // bl +8; cbz x0, -4; ret
    const uint32_t words[] = {0x94000002, 0xb4ffffe0, 0xd65f03c0};
    g_autoptr(GArray) arm = decode("aarch64", words, sizeof words);
    assert_int_equal(g_array_index(arm, struct instruction, 0).target, 0x1008);
    assert_int_equal(g_array_index(arm, struct instruction, 1).target, 0x1000);
    assert_string_equal(g_array_index(arm, struct instruction, 2).text, "ret");

    // vpshldq zmm0, zmm1, [rax+rbx+64], 3, which capstone does not know; jmp to it
    const uint8_t bytes[] = {0x62, 0xf3, 0xf5, 0x48, 0x71, 0x44, 0x18, 0x01, 0x03, 0xeb, 0xf5};
    g_autoptr(GArray) x86 = decode("x86_64", bytes, sizeof bytes);
    assert_int_equal(x86->len, 2);
    assert_int_equal(g_array_index(x86, struct instruction, 1).target, 0x1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_range_is_found),
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(a_name_that_explodes_is_cut),
        cmocka_unit_test(no_symbol_claims_more_than_its_own),
        cmocka_unit_test(aarch64_stubs_are_named),
        cmocka_unit_test(kallsyms_names_code_only),
        cmocka_unit_test(both_architectures_are_disassembled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
