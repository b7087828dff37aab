// Finds a source file, checks it against the binary, and cuts out the lines that are asked for.
#pragma once

#include "symbols/module.h"

// Answers ASK_SOURCE with: a u8 for whether it was found; a u8 for whether a diagnosis follows; and
// then, to the end, each line that the file has of those asked for, as a string.
void source_text_put(struct module *module, struct bytes arguments, GByteArray *answer);
