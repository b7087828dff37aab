// A GArray whose items have a type: `table.at[i]`, below `table.count`. Zeroed, it is empty.
#pragma once

#include <glib.h>

#define TABLE(type)    \
    struct {           \
        type *at;      \
        size_t count;  \
        GArray *array; \
    }

// Items that it adds are zero.
#define TABLE_RESIZE(table, size)                                                  \
    do {                                                                           \
        if (!(table).array)                                                        \
            (table).array = g_array_new(FALSE, TRUE, sizeof(*(table).at));         \
        (table).count = (size);                                                    \
        (table).at = (void *)g_array_set_size((table).array, (table).count)->data; \
    } while (0)

#define TABLE_APPEND(table, ...)                 \
    do {                                         \
        typeof(*(table).at) item_ = __VA_ARGS__; \
        TABLE_RESIZE(table, (table).count + 1);  \
        (table).at[(table).count - 1] = item_;   \
    } while (0)

#define TABLE_BYTES(table) ((table).count * sizeof(*(table).at))
#define TABLE_FREE(table) g_clear_pointer(&(table).array, g_array_unref)

// For a comparison function: negative, zero or positive.
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
