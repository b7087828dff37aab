// Text from users and targets, made fit to show.
#pragma once

#include <stddef.h>

// A copy that is safe on a terminal: valid UTF-8, with control and direction characters replaced.
char *text_printable(const char *text);

// The words as one line that a shell would split into the same words.
char *text_command_line(const char *const *words, size_t count);

// The fewest insertions, deletions and replacements between two names, ignoring letter case.
unsigned text_distance(const char *a, const char *b);
