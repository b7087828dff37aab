// Pauses, resumes, names its threads and marks tasks through the ITT API.
#include <ittnotify.h>

#include <thread>

#include "work.h"

extern "C" {
KEEP_FRAME void warm_up()
{
    WORK_FOR(0.2);
}
KEEP_FRAME void load_rows()
{
    WORK_FOR(0.2);
}
KEEP_FRAME void sort_rows()
{
    WORK_FOR(0.1);
}
KEEP_FRAME void unmarked()
{
    WORK_FOR(0.1);
}
KEEP_FRAME void cool_down()
{
    WORK_FOR(0.2);
}
}

int main()
{
    __itt_domain *domain = __itt_domain_create("example");
    __itt_string_handle *load = __itt_string_handle_create("load");
    __itt_pause();
    warm_up();
    __itt_resume();
    std::thread worker([&] {
        __itt_thread_set_name("a loader with a long name");
        __itt_task_begin(domain, __itt_null, __itt_null, load);
        load_rows();
        __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("sort"));
        sort_rows();
        __itt_task_end(domain);
        __itt_task_end(domain);
        unmarked();
    });
    worker.join();
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("unended"));
    unmarked();
    __itt_pause();
    cool_down();
}
