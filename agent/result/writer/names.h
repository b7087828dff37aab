// The files and functions of a result, and the symbols that tie locations to them.
#pragma once

#include "result/writer.h"
#include "result/writer/frame.h"

struct names;

struct names *names_create(void);
void names_destroy(struct names *names);

uint32_t names_file(struct names *names, const char *path);
uint32_t names_function(struct names *names, const struct result_function *function);
void names_set_symbols(struct names *names, uint32_t location_id, const struct result_line *chain,
                       size_t depth);

// Asks for a second copy of what the location means, now and whenever that changes.
void names_protect(struct names *names, uint32_t location_id);

// About how many bytes names_pack() would add.
size_t names_pending_size(const struct names *names);

// Adds what is new to `frame`, and the second copies to `next`.
void names_pack(struct names *names, struct frame *frame, struct frame *next);

// A valid UTF-8 copy of a name or path, cut to a length that no real one reaches. "" for NULL.
char *names_valid_text(const char *text);
