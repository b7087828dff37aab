// page_toucher [ROUNDS]: each round, touch_many faults in 15,000 pages and touch_few 5,000, and all
// stay resident. Between rounds it waits for a line of input, if there is any to wait for.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

static volatile char *fresh_pages(long count)
{
    size_t size = (size_t)(count * getpagesize());
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

KEEP_FRAME void touch_many(volatile char *pages, long count, long page_size)
{
    for (long i = 0; i < count; i++)
        pages[i * page_size] = 1; // the faulting line
}

KEEP_FRAME void touch_few(volatile char *pages, long count, long page_size)
{
    for (long i = 0; i < count; i++)
        pages[i * page_size] = 2;
}

int main(int argc, char **argv)
{
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
        touch_many(fresh_pages(15000), 15000, getpagesize());
        touch_few(fresh_pages(5000), 5000, getpagesize());
        WORK_FOR(0.15);
        puts("touched");
        fflush(stdout);
        getchar();
    }
    return 0;
}
