// Joins the entries that execs made of one thread.
#include "profile/store.h"

static int compare_entries(const void *a, const void *b)
{
    const struct profile_thread *left = *(struct profile_thread *const *)a;
    const struct profile_thread *right = *(struct profile_thread *const *)b;
    return left->tid != right->tid ? ORDER(left->tid, right->tid)
                                   : ORDER(left->start_ns, right->start_ns);
}

// A reused tid comes after a gap.
static bool continues(const struct profile_thread *before, const struct profile_thread *after)
{
    return before->tid && before->tid == after->tid && before->pid == after->pid &&
           before->end_ns && before->end_ns >= after->start_ns;
}

void thread_links_update(struct profile *profile)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(profile->threads.count);
    for (size_t i = 0; i < profile->threads.count; i++)
        g_ptr_array_add(order, &profile->threads.at[i]);
    g_ptr_array_sort(order, compare_entries);
    struct profile_thread **entries = (struct profile_thread **)order->pdata;
    for (size_t first = 0, last = 0; first < order->len; last = first) {
        while (last + 1 < order->len && continues(entries[last], entries[last + 1]))
            last++;
        for (uint64_t born_ns = entries[first]->start_ns; first <= last; first++) {
            entries[first]->latest = entries[last] - profile->threads.at;
            entries[first]->born_ns = born_ns;
        }
    }
}
