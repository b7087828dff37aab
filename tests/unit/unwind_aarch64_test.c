// Stacks laid out by hand for tests/programs/frames_aarch64.S, so that they are tried on any host.
#include "check.h"
#include "fixture_tree.h"
#include "mapped.h"
#include "process/registers.h"
#include "unwind/unwinder.h"

#define BIAS UINT64_C(0xaaaa00000000)
#define STACK UINT64_C(0xffffc0000000)
#define COMPILED UINT64_C(0xbbbb00000000)
#define SIGNATURE UINT64_C(0x0035000000000000)

enum { FP = 29, LR = 30, SP = 31, WORDS = 128 };

static struct {
    char *folder;
    struct processes *processes;
    GArray *symbols;
    struct unwinder *unwinder;
} fixture;

static int build(const char *flags)
{
    fixture.folder =
        fixture_tree_create((const char *[]){"debug.h", ".cfi_sections .debug_frame\n", NULL});
    g_autofree char *path = g_build_filename(fixture.folder, "frames", NULL);
    g_autofree char *command =
        g_strdup_printf("clang --target=aarch64-linux-gnu -nostdlib -shared -fuse-ld=lld "
                        "-I%s %s tests/programs/frames_aarch64.S -o %s",
                        fixture.folder, flags, path);
    int status = 0;
    assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) && status == 0);
    fixture.processes = processes_create(PROCESSES_IMPORTED);
    fixture.symbols = mapped_symbols(mapped_add(fixture.processes, 1, path, BIAS));
    processes_mmap(fixture.processes, 1,
                   &(struct mmap_record){.start = COMPILED, .size = 4096, .path = "//anon"});
    fixture.unwinder = unwinder_create();
    return 0;
}

static int with_eh_frame(UNUSED_STATE)
{
    return build("");
}

static int with_debug_frame(UNUSED_STATE)
{
    return build("-include debug.h");
}

static int tear_down(UNUSED_STATE)
{
    unwinder_destroy(fixture.unwinder);
    g_array_unref(fixture.symbols);
    processes_destroy(fixture.processes);
    fixture_tree_remove(fixture.folder);
    return 0;
}

static uint64_t at(const char *label)
{
    for (unsigned i = 0; i < fixture.symbols->len; i++) {
        const struct mapped_symbol *symbol =
            &g_array_index(fixture.symbols, struct mapped_symbol, i);
        if (g_str_equal(symbol->name, label))
            return BIAS + symbol->elf_addr;
    }
    fail_msg("no label %s", label);
    return 0;
}

struct thread {
    uint64_t pc, link, frame_pointer;
    uint64_t stack[WORDS];
    size_t copied_words;
    uint64_t chain[8];
};

// `wanted` ends in 0.
static void assert_walk(const struct thread *thread, enum unwind_end end, const uint64_t *wanted)
{
    struct stack_segment segment = {STACK, thread->copied_words * sizeof(uint64_t),
                                    (const uint8_t *)thread->stack};
    struct snapshot snapshot = {
        .registers = {ARCHITECTURE_AARCH64,
                      thread->pc,
                      UINT32_MAX,
                      {[FP] = thread->frame_pointer, [LR] = thread->link, [SP] = STACK}},
        .segments = &segment,
        .segment_count = segment.size > 0,
        .frame_pointer_chain = thread->chain,
    };
    while (thread->chain[snapshot.frame_pointer_count])
        snapshot.frame_pointer_count++;
    struct walk walk =
        unwinder_walk(fixture.unwinder, processes_get(fixture.processes, 1), &snapshot);
    assert_string_equal(unwind_end_text(walk.end), unwind_end_text(end));
    for (size_t i = 0; i < walk.count; i++)
        assert_int_equal(walk.frames[i].address + (walk.frames[i].binary ? BIAS : 0), wanted[i]);
    assert_int_equal(wanted[walk.count], 0);
}

static void link_register_missing_rules_and_signed_return_address(UNUSED_STATE)
{
    struct thread thread = {at("in_leaf"),
                            at("in_without_rules"),
                            STACK + 32,
                            {[3] = at("in_signing"), [5] = at("in_start") | SIGNATURE},
                            WORDS};
    uint64_t wanted[] = {at("in_leaf"), at("in_without_rules") - 1, at("in_signing") - 1,
                         at("in_start") - 1, 0};
    assert_walk(&thread, UNWIND_WHOLE, wanted);

    thread.copied_words = 4;
    wanted[3] = 0;
    assert_walk(&thread, UNWIND_OUT_OF_BYTES, wanted);
}

static void the_kernels_chain_goes_on_where_the_bytes_end(UNUSED_STATE)
{
    struct thread thread = {at("in_leaf"),
                            at("in_without_rules"),
                            STACK + 32,
                            {[3] = at("in_signing")},
                            4,
                            {at("in_leaf"), at("in_start") | SIGNATURE}};
    assert_walk(&thread, UNWIND_WHOLE,
                (uint64_t[]){at("in_leaf"), at("in_without_rules") - 1, at("in_signing") - 1,
                             at("in_start") - 1, 0});

    // Here it would skip a caller, since this frame has no record of its own.
    thread.copied_words = 2;
    assert_walk(&thread, UNWIND_OUT_OF_BYTES,
                (uint64_t[]){at("in_leaf"), at("in_without_rules") - 1, 0});
}

static void a_chain_alone_is_whole_only_at_a_root(UNUSED_STATE)
{
    struct thread thread = {.chain = {at("in_leaf"), at("in_signing"), at("in_start")}};
    assert_walk(&thread, UNWIND_WHOLE,
                (uint64_t[]){at("in_leaf"), at("in_signing") - 1, at("in_start") - 1, 0});
    thread.chain[2] = 0x1234;
    assert_walk(&thread, UNWIND_ONLY_CHAIN, (uint64_t[]){at("in_leaf"), at("in_signing") - 1, 0});
}

static void a_signal_frame_gives_the_interrupted_registers(UNUSED_STATE)
{
    enum { SAVED = 312 / 8, PC = 32, INTERRUPTED = 100 };
    struct thread thread = {at("in_leaf"),
                            at("signal_return"),
                            0,
                            {[SAVED + LR] = at("in_signing"),
                             [SAVED + SP] = STACK + INTERRUPTED * 8,
                             [SAVED + PC] = at("in_leaf"),
                             [INTERRUPTED + 1] = at("in_start")},
                            WORDS};
    assert_walk(&thread, UNWIND_WHOLE,
                (uint64_t[]){at("in_leaf"), at("signal_return"), at("in_leaf"),
                             at("in_signing") - 1, at("in_start") - 1, 0});
}

static void compiled_code_is_left_by_its_frame_record(UNUSED_STATE)
{
    struct thread thread = {COMPILED,
                            0,
                            STACK + 16,
                            {[2] = STACK + 80, [3] = at("in_signing"), [11] = at("in_start")},
                            WORDS};
    assert_walk(&thread, UNWIND_WHOLE,
                (uint64_t[]){COMPILED, at("in_signing") - 1, at("in_start") - 1, 0});

    // No call precedes this address, so the record is none.
    thread.stack[3] = at("in_leaf");
    assert_walk(&thread, UNWIND_NO_RULE, (uint64_t[]){COMPILED, 0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(link_register_missing_rules_and_signed_return_address),
        cmocka_unit_test(the_kernels_chain_goes_on_where_the_bytes_end),
        cmocka_unit_test(a_chain_alone_is_whole_only_at_a_root),
        cmocka_unit_test(a_signal_frame_gives_the_interrupted_registers),
        cmocka_unit_test(compiled_code_is_left_by_its_frame_record),
    };
    return cmocka_run_group_tests_name(".eh_frame", tests, with_eh_frame, tear_down) +
           cmocka_run_group_tests_name(".debug_frame", tests, with_debug_frame, tear_down);
}
