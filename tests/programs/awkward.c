// Spends the given seconds below each named kind of frame that is hard to unwind:
// awkward SECONDS KIND...
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#include "work.h"

static double seconds;

KEEP_FRAME static void work(void)
{
    WORK_FOR(seconds);
}

#define REPEAT(statement)                                               \
    for (double end = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + seconds; \
         clock_seconds(CLOCK_THREAD_CPUTIME_ID) < end;)                 \
        for (int round = 0; round < 1000; round++)                      \
    statement

KEEP_FRAME static void handler(int number)
{
    (void)number;
    work();
}

KEEP_FRAME static void in_signal(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

static void *new_stack(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEP_FRAME static void on_alternate_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = new_stack(1 << 17), .ss_size = 1 << 17}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

// Most of the time goes to the vDSO and to the stubs on the way there.
KEEP_FRAME static void in_vdso(void)
{
    REPEAT(clock_seconds(CLOCK_MONOTONIC_COARSE));
}

KEEP_FRAME static void realigned(void)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *sized = __builtin_alloca(getpid() % 64 + 64);
    aligned[0] = sized[0] = 0;
    work();
    sized[0] = aligned[0];
}

KEEP_FRAME static void *thread_main(void *unused)
{
    work();
    return unused;
}

KEEP_FRAME static void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
}

KEEP_FRAME static void descend(int depth)
{
    volatile char room[1024];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        work();
    room[1] = room[0];
}

KEEP_FRAME static void deep(void)
{
    descend(100);
}

KEEP_FRAME static void asleep(void)
{
    volatile char room[200];
    room[0] = (char)pause();
    room[1] = room[0];
}

#ifdef __GLIBC__
KEEP_FRAME static void in_fiber(void)
{
    ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = new_stack(16 << 20), .ss_size = 4 << 20};
    fiber.uc_link = &home;
    makecontext(&fiber, deep, 0);
    swapcontext(&home, &fiber);
}
#endif

#ifdef __x86_64__
// Each calls its argument, from a frame that the unwind tables do not describe in the usual way.
void without_rules(void (*)(void)), with_wrong_rules(void (*)(void)), framed_by_rbx(void (*)(void)),
    hiding_its_caller(void (*)(void));

#define ASSEMBLY(name, body) \
    __asm__(".text\n.type " #name ",@function\n" #name ":\n" body "\n.size " #name ",.-" #name)

ASSEMBLY(without_rules, "push %rbp; push %r12; sub $40, %rsp; mov $1, %ebp; call *%rdi;"
                        "add $40, %rsp; pop %r12; pop %rbp; ret");
ASSEMBLY(with_wrong_rules,
         ".cfi_startproc; push $0; push $0; push $0; call *%rdi; add $24, %rsp; ret; .cfi_endproc");
ASSEMBLY(framed_by_rbx, ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
                        "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-256, %rsp; call *%rdi;"
                        "mov %rbx, %rsp; pop %rbx; .cfi_def_cfa rsp, 8; ret; .cfi_endproc");
ASSEMBLY(hiding_its_caller,
         "push %rbp; push %r12; mov %rsp, %r12; sub $1024, %rsp; and $-16, %rsp; xor %ebp, %ebp;"
         "push $0; push $0; call *%rdi; mov %r12, %rsp; pop %r12; pop %rbp; ret");

#define THROUGH(name, function)       \
    KEEP_FRAME static void name(void) \
    {                                 \
        function(work);               \
    }

THROUGH(no_rules, without_rules)
THROUGH(wrong_rules, with_wrong_rules)
THROUGH(odd_register, framed_by_rbx)
THROUGH(hidden, hiding_its_caller)
#endif

#define KIND(function)      \
    {                       \
#function, function \
    }

static const struct {
    const char *name;
    void (*run)(void);
} kinds[] = {
    KIND(in_signal), KIND(on_alternate_stack), KIND(in_vdso),
    KIND(realigned), KIND(in_thread),          KIND(deep),
    KIND(asleep),
#ifdef __GLIBC__
    KIND(in_fiber),
#endif
#ifdef __x86_64__
    KIND(no_rules),  KIND(wrong_rules),        KIND(odd_register),
    KIND(hidden),
#endif
};

int main(int count, char **words)
{
    seconds = strtod(words[1], NULL);
    for (int word = 2; word < count; word++) {
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
            if (strcmp(words[word], kinds[i].name) == 0)
                kinds[i].run();
        }
    }
    return 0;
}
