#include "base/log.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

static const char *const level_names[] = {"off", "info", "debug", "trace"};
static enum log_level chosen_level;
static uint64_t started_ns;

void log_init(void)
{
    started_ns = clock_now_ns();
    const char *wanted = g_getenv("HOTLINE_LOG");
    for (size_t i = 0; wanted && i < G_N_ELEMENTS(level_names); i++)
        if (g_ascii_strcasecmp(wanted, level_names[i]) == 0)
            chosen_level = (enum log_level)i;
}

bool log_enabled(enum log_level level)
{
    return level <= chosen_level;
}

void log_write(enum log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(g_strchomp(message));
    fprintf(stderr, "hotline[%d] %.4f %s: %s\n", getpid(),
            seconds_from_ns(clock_now_ns() - started_ns), level_names[level], printable);
}
