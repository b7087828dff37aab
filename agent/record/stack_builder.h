// Turns captured stacks into a stack of the result: unwinds, interns each frame, and tells naming
// of whatever is new.
#pragma once

#include "capture/record.h"
#include "naming/naming.h"
#include "runtimes/runtimes.h"

struct stack_builder;

// `foreign_kernel`: kernel addresses are not those of the running kernel.
struct stack_builder *stack_builder_create(struct result_writer *writer, struct naming *naming,
                                           bool foreign_kernel);
void stack_builder_destroy(struct stack_builder *builder);

// From now on stacks get the frames of managed runtimes; with NULL, no longer.
void stack_builder_use_runtimes(struct stack_builder *builder, struct runtimes *runtimes);

struct stack_request {
    struct process *process;
    pid_t tid;
    uint64_t time_ns; // CLOCK_MONOTONIC
    const struct captured_stacks *stacks;
    // Where a precise event is charged, if that is not the saved program counter; else 0.
    uint64_t precise_user_ip;
};

// `walk` gets the unwinder's account of the user stack.
uint32_t stack_builder_build(struct stack_builder *builder, const struct stack_request *request,
                             struct walk *walk);

// Interns a module and tells naming of it. Its `id` is ignored.
uint32_t stack_builder_add_module(struct stack_builder *builder, struct naming_module module);

// The id of a binary's module, and of a location in a module.
uint32_t stack_builder_module(struct stack_builder *builder, struct process *process,
                              struct binary *binary);
uint32_t stack_builder_location(struct stack_builder *builder, uint32_t module_id,
                                uint64_t address);
