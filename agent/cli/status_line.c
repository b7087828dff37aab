#include "cli/status_line.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define ERASE_ROW "\r\033[K"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
// Down and up again: if the cursor is on the bottom row, this scrolls to free that row.
#define MAKE_ROOM "\033D\033M"
#define SCROLL_DOWN_TO_ROW "\033[1;%ur"
#define SCROLL_ALL_ROWS "\033[r"
#define GO_TO_ROW "\033[%u;1H"

// Atomic, since the line is also removed from the thread that takes signals.
static _Atomic bool is_shown;
static _Atomic unsigned own_row; // 0 while the line is on the cursor's row

void status_line_remove(void)
{
    unsigned row = own_row;
    if (row)
        fprintf(stderr, SAVE_CURSOR SCROLL_ALL_ROWS GO_TO_ROW ERASE_ROW RESTORE_CURSOR, row);
    else if (is_shown)
        fputs(ERASE_ROW, stderr);
    is_shown = false;
    own_row = 0;
}

void status_line_show(const char *text, bool shared)
{
    struct termios settings;
    struct winsize size;
    if (tcgetattr(STDERR_FILENO, &settings) < 0 || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0)
        return;
    // We are a background job, or the command has taken the keyboard.
    if (tcgetpgrp(STDERR_FILENO) != getpgrp() || (shared && !(settings.c_lflag & ICANON))) {
        if (own_row)
            status_line_remove();
        return;
    }
    unsigned row = shared && size.ws_row > 2 ? size.ws_row : 0;
    if (row != own_row)
        status_line_remove();
    int width = size.ws_col - 1; // negative, which is no limit, where the size is unknown
    if (row)
        fprintf(stderr,
                "%s" SAVE_CURSOR SCROLL_DOWN_TO_ROW GO_TO_ROW ERASE_ROW "%.*s" RESTORE_CURSOR,
                own_row ? "" : MAKE_ROOM, row - 1, row, width, text);
    else
        fprintf(stderr, ERASE_ROW "%.*s\r", width, text);
    is_shown = true;
    own_row = row;
}
