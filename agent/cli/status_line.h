// A line of progress on the terminal that standard error goes to, if it does.
#pragma once

#include <stdbool.h>

// `shared`: a launched command writes to the terminal too. The line then gets the bottom row to
// itself, so that it never erases a prompt, and gives way to an editor or a shell altogether.
void status_line_show(const char *text, bool shared);

void status_line_remove(void);
