#include "record/stack_builder.h"

#include "process/registers.h"

#define REMEMBERED_STACKS 64

struct step {
    uint64_t address;
    uint32_t module_id;
    uint32_t stack_id;
};

// A thread's last stack, from its root. Its next one mostly begins alike, which spares the lookups.
struct last_stack {
    uint32_t root;
    GArray *steps;
};

struct stack_builder {
    struct result_writer *writer;
    struct naming *naming;
    struct unwinder *unwinder;
    struct runtimes *runtimes;
    bool foreign_kernel;
    uint32_t kernel_module_id, anonymous_module_id;
    struct last_stack last[REMEMBERED_STACKS];
};

struct stack_builder *stack_builder_create(struct result_writer *writer, struct naming *naming,
                                           bool foreign_kernel)
{
    struct stack_builder *builder = g_new0(struct stack_builder, 1);
    builder->writer = writer;
    builder->naming = naming;
    builder->unwinder = unwinder_create();
    builder->foreign_kernel = foreign_kernel;
    for (size_t i = 0; i < REMEMBERED_STACKS; i++)
        builder->last[i].steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    return builder;
}

void stack_builder_destroy(struct stack_builder *builder)
{
    for (size_t i = 0; i < REMEMBERED_STACKS; i++)
        g_array_unref(builder->last[i].steps);
    unwinder_destroy(builder->unwinder);
    g_free(builder);
}

void stack_builder_use_runtimes(struct stack_builder *builder, struct runtimes *runtimes)
{
    builder->runtimes = runtimes;
}

uint32_t stack_builder_add_module(struct stack_builder *builder, struct naming_module module)
{
    module.id = result_writer_module(builder->writer, module.kind, module.name, module.path,
                                     module.build_id, module.build_id_size);
    naming_add_module(builder->naming, &module);
    return module.id;
}

uint32_t stack_builder_module(struct stack_builder *builder, struct process *process,
                              struct binary *binary)
{
    if (!binary->module_id) {
        struct naming_module module = {
            .kind = binary->is_vdso ? RESULT__MODULE_KIND__VDSO : RESULT__MODULE_KIND__NATIVE,
            .name = binary->name,
            .path = binary->path,
            .binary = binary,
            .build_id = binary->build_id.bytes,
            .build_id_size = binary->build_id.size,
            .identity = process_identity_for(process, binary),
        };
        binary->module_id = stack_builder_add_module(builder, module);
        identity_unref(module.identity);
    }
    return binary->module_id;
}

static uint32_t kernel_module(struct stack_builder *builder)
{
    struct naming_module module = {.kind = RESULT__MODULE_KIND__KERNEL,
                                   .name = "[kernel]",
                                   .path = "",
                                   .foreign = builder->foreign_kernel};
    if (!builder->kernel_module_id)
        builder->kernel_module_id = stack_builder_add_module(builder, module);
    return builder->kernel_module_id;
}

static uint32_t anonymous_module(struct stack_builder *builder)
{
    struct naming_module module = {
        .kind = RESULT__MODULE_KIND__ANONYMOUS, .name = "[anonymous]", .path = ""};
    if (!builder->anonymous_module_id)
        builder->anonymous_module_id = stack_builder_add_module(builder, module);
    return builder->anonymous_module_id;
}

uint32_t stack_builder_location(struct stack_builder *builder, uint32_t module_id, uint64_t address)
{
    uint32_t location_id = result_writer_location(builder->writer, module_id, address);
    naming_add_location(builder->naming, location_id, module_id, address);
    return location_id;
}

static uint32_t push(struct stack_builder *builder, uint32_t parent_id, uint32_t module_id,
                     uint64_t address)
{
    uint32_t location_id = stack_builder_location(builder, module_id, address);
    uint32_t stack_id = result_writer_stack(builder->writer, parent_id, location_id);
    naming_add_stack(builder->naming, stack_id, parent_id, location_id);
    return stack_id;
}

static struct frame innermost_frame(const struct stack_request *request, const struct walk *walk)
{
    uint64_t ip = request->precise_user_ip;
    const struct mapping *mapping = ip ? process_mapping_at(request->process, ip) : NULL;
    if (!mapping || !mapping->binary || walk->frames[0].module_id)
        return walk->frames[0];
    return (struct frame){mapping->binary, ip - mapping->bias};
}

static uint32_t module_of(struct stack_builder *builder, struct process *process,
                          const struct frame *frame)
{
    if (frame->binary)
        return stack_builder_module(builder, process, frame->binary);
    return frame->module_id ?: anonymous_module(builder);
}

static uint32_t push_user_frames(struct stack_builder *builder, const struct stack_request *request,
                                 const struct walk *walk)
{
    uint32_t stack_id = walk->end == UNWIND_WHOLE ? STACK_ROOT_WHOLE : STACK_ROOT_TRUNCATED;
    struct last_stack *last = &builder->last[(unsigned)request->tid % REMEMBERED_STACKS];
    size_t alike = last->root == stack_id ? last->steps->len : 0;
    last->root = stack_id;
    g_array_set_size(last->steps, (unsigned)walk->count);
    for (size_t depth = 0; depth < walk->count; depth++) {
        size_t index = walk->count - 1 - depth;
        struct frame frame = index ? walk->frames[index] : innermost_frame(request, walk);
        struct step *step = &g_array_index(last->steps, struct step, depth);
        uint32_t module_id = module_of(builder, request->process, &frame);
        if (depth >= alike || step->module_id != module_id || step->address != frame.address) {
            alike = 0;
            *step = (struct step){frame.address, module_id,
                                  push(builder, stack_id, module_id, frame.address)};
        }
        stack_id = step->stack_id;
    }
    return stack_id;
}

// In exec and exit, the saved registers belong to an address space that is gone.
static bool has_user_stack(const struct stack_request *request)
{
    const struct captured_stacks *stacks = request->stacks;
    if (!stacks->has_user || stacks->kernel_frame_count == 0)
        return stacks->has_user;
    bool has_memory =
        stacks->user.segment_count > 0 ||
        (stacks->user.frame_pointer_count > 0 && !registers_are_in_exec(&stacks->user.registers));
    // A recording of chains alone has no registers.
    uint64_t pc = stacks->user.registers.pc;
    return has_memory && (!pc || process_mapping_at(request->process, pc));
}

uint32_t stack_builder_build(struct stack_builder *builder, const struct stack_request *request,
                             struct walk *walk)
{
    const struct captured_stacks *stacks = request->stacks;
    *walk = (struct walk){.end = UNWIND_NO_USER_STACK};
    if (has_user_stack(request))
        *walk = unwinder_walk(builder->unwinder, request->process, &stacks->user);
    uint32_t stack_id = STACK_ROOT_NO_USER;
    if (walk->end != UNWIND_NO_USER_STACK) {
        struct walk shown = *walk;
        if (builder->runtimes)
            runtimes_rewrite(builder->runtimes, request->process, request->time_ns, &stacks->user,
                             &shown);
        stack_id = push_user_frames(builder, request, &shown);
    }
    // All but the innermost are return addresses.
    for (size_t i = stacks->kernel_frame_count; i-- > 0;)
        stack_id =
            push(builder, stack_id, kernel_module(builder), stacks->kernel_frames[i] - (i > 0));
    return stack_id;
}
