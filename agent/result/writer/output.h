// Numbers, compresses and writes frames on a thread of its own, within the data limit and the disk.
#pragma once

#include "diagnose/error.h"
#include "result/writer/frame.h"

struct output;

// Takes over `fd`.
struct output *output_create(int fd, uint64_t limit_bytes);
void output_destroy(struct output *output);

// Before the first frame.
void output_set_sequence(struct output *output, uint64_t sequence);

// Takes over the frame. The last one may use the room that the others must leave.
void output_send(struct output *output, struct frame *frame, bool last);

// Until every frame sent has been written or dropped.
void output_wait(struct output *output);

uint64_t output_bytes(const struct output *output);
const struct error *output_failure(const struct output *output);
