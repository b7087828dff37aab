#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "check.h"
#include "mapped.h"
#include "process/registers.h"
#include "unwind/cfi.h"
#include "unwind/inference.h"
#include "unwind/instruction.h"
#include "unwind/unwinder.h"

struct agreement {
    unsigned addresses, inferred, wrong;
};

static void compare_at(struct binary *binary, uint64_t elf_addr, bool after_call,
                       struct agreement *agreement)
{
    uint64_t end = 0;
    struct rule known = cfi_rule_at(binary, elf_addr - after_call, &end);
    if (known.kind != RULE_OFFSETS)
        return;
    struct rule inferred = inference_rule(machine_code_of(binary), elf_addr, after_call);
    agreement->addresses++;
    agreement->inferred += inferred.kind == RULE_OFFSETS;
    agreement->wrong += inferred.kind == RULE_OFFSETS &&
                        inferred.cfa_register == known.cfa_register &&
                        inferred.cfa_offset != known.cfa_offset;
}

// The compiler's tables are the known answer for what the machine code should tell by itself.
static void compare_with_tables(const char *path)
{
    enum { MOST_BYTES = 400 };
    struct processes *processes = processes_create(PROCESSES_IMPORTED);
    struct binary *binary = mapped_add(processes, 1, path, 0);
    assert_non_null(binary);
    g_autoptr(GArray) symbols = mapped_symbols(binary);
    struct agreement agreement = {0};
    for (unsigned i = 0; i < symbols->len; i += 8) {
        const struct mapped_symbol *symbol = &g_array_index(symbols, struct mapped_symbol, i);
        uint8_t code[MOST_BYTES];
        size_t size = symbol->is_function ? binary_read(binary, symbol->elf_addr, code,
                                                        MIN(symbol->size, sizeof code))
                                          : 0;
        struct instruction last = {.length = 1};
        for (size_t at = 0; at < size && last.length; at += last.length) {
            // What follows a jump may be padding, for which the tables say anything.
            if (last.flow == FLOW_NEXT || last.flow == FLOW_CALL || last.flow == FLOW_BRANCH)
                compare_at(binary, symbol->elf_addr + at, last.flow == FLOW_CALL, &agreement);
            last = instruction_decode(binary->architecture, bytes_of(code + at, size - at));
        }
    }
    print_message("%u addresses, %u inferred, %u wrong\n", agreement.addresses, agreement.inferred,
                  agreement.wrong);
    assert_true(agreement.addresses > 5000);
    assert_true(agreement.inferred > agreement.addresses * 0.9);
    assert_true(agreement.wrong < agreement.addresses * 0.002);
    processes_destroy(processes);
}

static void inference_agrees_with_the_tables_of_this_c_library(UNUSED_STATE)
{
    Dl_info library;
    assert_true(dladdr((void *)getppid, &library));
    compare_with_tables(library.dli_fname);
}

static void inference_agrees_with_the_tables_of_an_aarch64_c_library(UNUSED_STATE)
{
    compare_with_tables("/usr/aarch64-linux-gnu/lib/libc.so.6");
}

static void read_registers(pid_t pid, struct registers *registers)
{
    struct user_regs_struct saved;
    assert_int_equal(
        ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&saved, sizeof saved}), 0);
#ifdef __x86_64__
    const uint64_t values[] = {saved.rax, saved.rbx, saved.rcx, saved.rdx, saved.rsi, saved.rdi,
                               saved.rbp, saved.rsp, saved.rip, saved.r8,  saved.r9,  saved.r10,
                               saved.r11, saved.r12, saved.r13, saved.r14, saved.r15};
#else
    const void *values = &saved;
#endif
    registers_from_perf(registers, ARCHITECTURE_NATIVE, registers_perf_mask(ARCHITECTURE_NATIVE),
                        values);
}

// From the loader's first instruction to the exit: lazy binding, stubs, constructors and all.
static void every_instruction_of_a_program_has_a_whole_stack(UNUSED_STATE)
{
    pid_t child = fork();
    if (!child)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) ||
              execle("/bin/true", "true", NULL, (char *[]){NULL}));
    struct processes *processes = processes_create(PROCESSES_LIVE);
    struct unwinder *unwinder = unwinder_create();
    static uint8_t stack[64 * 1024];
    unsigned steps = 0;
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status); steps++) {
        struct stack_segment segment = {.bytes = stack};
        struct snapshot snapshot = {.segments = &segment, .segment_count = 1};
        read_registers(child, &snapshot.registers);
        segment.start = registers_sp(&snapshot.registers);
        segment.size = process_vm_readv(child, &(struct iovec){stack, sizeof stack}, 1,
                                        &(struct iovec){(void *)segment.start, sizeof stack}, 1, 0);
        if (!process_mapping_at(processes_get(processes, child), snapshot.registers.pc))
            processes_load(processes, child);
        struct walk walk = unwinder_walk(unwinder, processes_get(processes, child), &snapshot);
        if (walk.end != UNWIND_WHOLE)
            fail_msg("at %s+%#" PRIx64 ", %s", walk.frames[0].binary->name, walk.frames[0].address,
                     unwind_end_text(walk.end));
        ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    }
    assert_true(steps > 10000);
    unwinder_destroy(unwinder);
    processes_destroy(processes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inference_agrees_with_the_tables_of_this_c_library),
        cmocka_unit_test(inference_agrees_with_the_tables_of_an_aarch64_c_library),
        cmocka_unit_test(every_instruction_of_a_program_has_a_whole_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
