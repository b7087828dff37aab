// The symbolizer's child: it answers questions (symbols/protocol.h) until the recorder goes.
#pragma once

#include <stdbool.h>

// `downloads` makes it the one that talks to debuginfod, and answers nothing else.
void worker_run(bool downloads);
