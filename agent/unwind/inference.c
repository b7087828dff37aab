#include "unwind/inference.h"

#include <glib.h>

#include "process/registers.h"
#include "unwind/cfi.h"
#include "unwind/instruction.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    MAX_PATHS = 64,
    MAX_STORES = 6,
    MAX_FUNCTION_BYTES = 64 * 1024,
    MAX_PROLOGUE_INSTRUCTIONS = 64,
};

// In terms of the registers as they are at the start: base + offset, or the word stored there.
struct value {
    enum { VALUE_UNKNOWN, VALUE_SUM, VALUE_STORED } kind;
    enum tracked_register base;
    int64_t offset;
};

struct path {
    uint64_t addr;
    unsigned calls;
    struct value registers[TRACKED_COUNT];
    unsigned store_count;
    struct store {
        struct value place, value;
    } stores[MAX_STORES];
};

struct code_window {
    struct machine_code source;
    uint64_t addr;
    size_t size;
    uint8_t bytes[1024];
};

struct search {
    struct code_window code;
    GHashTable *seen;
    unsigned path_count;
    struct path paths[MAX_PATHS];
};

static struct instruction decode_at(struct code_window *code, uint64_t addr)
{
    if (addr < code->addr || addr - code->addr + INSTRUCTION_MAX_BYTES > code->size) {
        code->addr = addr;
        code->size = machine_code_read(&code->source, addr, code->bytes, sizeof code->bytes);
    }
    size_t into = MIN(addr - code->addr, code->size);
    return instruction_decode(code->source.architecture,
                              bytes_of(code->bytes + into, code->size - into));
}

// Has FLOW_CALL if there is one, and FLOW_UNKNOWN if the code cannot be read.
static struct instruction call_before(struct machine_code code, uint64_t addr)
{
    uint8_t bytes[8];
    if (machine_code_read(&code, addr - sizeof bytes, bytes, sizeof bytes) != sizeof bytes)
        return (struct instruction){.flow = FLOW_UNKNOWN};
    for (size_t length = 2; length <= sizeof bytes; length++) {
        struct instruction found =
            instruction_decode(code.architecture, bytes_of(bytes + sizeof bytes - length, length));
        if (found.flow == FLOW_CALL && found.length == length)
            return found;
    }
    return (struct instruction){.flow = FLOW_NEXT};
}

bool inference_follows_call(struct machine_code code, uint64_t addr)
{
    return call_before(code, addr).flow != FLOW_NEXT;
}

static struct path path_from(uint64_t addr)
{
    struct path path = {.addr = addr};
    for (enum tracked_register each = 0; each < TRACKED_COUNT; each++)
        path.registers[each] = (struct value){VALUE_SUM, each, 0};
    return path;
}

// Past the last store if there was none there.
static unsigned store_at(const struct path *path, struct value place)
{
    unsigned index = 0;
    while (index < path->store_count && (path->stores[index].place.base != place.base ||
                                         path->stores[index].place.offset != place.offset))
        index++;
    return index;
}

static void apply_effect(struct path *path, const struct effect *effect)
{
    struct value *subject = &path->registers[effect->subject];
    struct value sum = path->registers[effect->base];
    sum.offset += effect->offset;
    unsigned store = store_at(path, sum);
    if (effect->kind == EFFECT_STORE) {
        if (sum.kind == VALUE_SUM && store < MAX_STORES) {
            path->stores[store] = (struct store){sum, *subject};
            path->store_count = MAX(path->store_count, store + 1);
        }
    } else if (effect->kind == EFFECT_CLOBBER || sum.kind != VALUE_SUM) {
        *subject = (struct value){VALUE_UNKNOWN};
    } else if (effect->kind == EFFECT_SET) {
        *subject = sum;
    } else {
        sum.kind = VALUE_STORED;
        *subject = store < path->store_count ? path->stores[store].value : sum;
    }
}

static void apply(struct path *path, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->effect_count; i++)
        apply_effect(path, &instruction->effects[i]);
}

static struct rule rule_at_return(const struct path *path, const struct register_roles *roles)
{
    struct value sp = path->registers[TRACKED_SP], fp = path->registers[TRACKED_FP];
    struct value link = path->registers[TRACKED_LINK];
    bool link_is_kept = link.kind == VALUE_SUM && link.base == TRACKED_LINK;
    bool link_is_saved =
        link.kind == VALUE_STORED && link.base == sp.base && link.offset < sp.offset;
    if (sp.kind != VALUE_SUM || sp.base == TRACKED_LINK || sp.offset < 0 || sp.offset > INT32_MAX ||
        (!link_is_kept && !link_is_saved))
        return (struct rule){.kind = RULE_NONE};
    bool fp_is_saved = fp.kind == VALUE_STORED && fp.base == sp.base;
    return (struct rule){
        .kind = RULE_OFFSETS,
        .is_inferred = true,
        .cfa_register = sp.base == TRACKED_SP ? roles->stack_pointer : roles->frame_pointer,
        .cfa_offset = (int32_t)sp.offset,
        .return_address_offset = link_is_saved ? (int32_t)(link.offset - sp.offset) : 0,
        .frame_pointer_offset = fp_is_saved ? (int32_t)(fp.offset - sp.offset) : 0,
    };
}

static void defer(struct search *search, const struct path *path, uint64_t addr)
{
    if (search->path_count < MAX_PATHS) {
        search->paths[search->path_count] = *path;
        search->paths[search->path_count++].addr = addr;
    }
}

// Any call may be one that never returns, so the path past the fewest is the surest.
static struct path take_surest(struct search *search)
{
    struct path *best = search->paths;
    for (struct path *each = best; each < search->paths + search->path_count; each++)
        best = each->calls < best->calls ? each : best;
    struct path taken = *best;
    *best = search->paths[--search->path_count];
    return taken;
}

// True at a return. Other ways on are left in the search.
static bool follow(struct search *search, struct path *path)
{
    while (g_hash_table_size(search->seen) < MAX_INSTRUCTIONS &&
           g_hash_table_add(search->seen, GSIZE_TO_POINTER(path->addr))) {
        struct instruction instruction = decode_at(&search->code, path->addr);
        apply(path, &instruction);
        uint64_t target = path->addr + instruction.target;
        path->addr = instruction.flow == FLOW_JUMP ? target : path->addr + instruction.length;
        if (instruction.flow == FLOW_BRANCH)
            defer(search, path, target);
        if (instruction.flow == FLOW_CALL) {
            path->calls++;
            defer(search, path, path->addr);
            return false;
        }
        if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_UNKNOWN)
            return instruction.flow == FLOW_RETURN;
    }
    return false;
}

struct rule inference_rule(struct machine_code code, uint64_t pc, bool is_return_addr)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct search search = {.code.source = code, .seen = seen};
    struct path path = path_from(pc);
    if (is_return_addr) {
        struct instruction call = call_before(code, pc);
        apply(&path, &call);
    }
    defer(&search, &path, pc);
    struct rule rule = {.kind = RULE_NONE};
    while (search.path_count && rule.kind == RULE_NONE) {
        path = take_surest(&search);
        if (follow(&search, &path))
            rule = rule_at_return(&path, register_roles_of(code.architecture));
    }
    return rule;
}

// The address of the `push %rbp` that opens the function, or 0.
static uint64_t find_prologue(struct binary *binary, uint64_t elf_addr)
{
    enum { PUSH_RBP = 0x55 };
    uint64_t unused = 0;
    uint8_t code[256];
    for (uint64_t end = elf_addr; elf_addr - end < MAX_FUNCTION_BYTES;) {
        // The window never crosses its own alignment, and so not the start of a segment either.
        uint64_t start = (end - 1) & ~(uint64_t)(sizeof code - 1);
        if (binary_read(binary, start, code, end - start) != end - start)
            return 0;
        for (; end > start; end--) {
            if (code[end - 1 - start] == PUSH_RBP &&
                cfi_rule_at(binary, end - 1, &unused).cfa_offset == sizeof(uint64_t) &&
                cfi_rule_at(binary, end, &unused).cfa_offset == 2 * sizeof(uint64_t))
                return end - 1;
        }
    }
    return 0;
}

struct rule inference_rule_from_prologue(struct binary *binary, uint64_t elf_addr, struct rule rule)
{
    struct code_window code = {machine_code_of(binary)};
    struct path path = path_from(
        binary->architecture == ARCHITECTURE_X86_64 ? find_prologue(binary, elf_addr) : 0);
    for (unsigned i = 0; path.addr && path.addr < elf_addr && i < MAX_PROLOGUE_INSTRUCTIONS; i++) {
        struct instruction instruction = decode_at(&code, path.addr);
        if (instruction.flow != FLOW_NEXT)
            break;
        apply(&path, &instruction);
        path.addr += instruction.length;
    }
    struct value sp = path.registers[TRACKED_SP];
    if (!path.addr || sp.kind != VALUE_SUM || sp.base != TRACKED_SP)
        return (struct rule){.kind = RULE_NONE};
    rule.cfa_register = register_roles_of(binary->architecture)->stack_pointer;
    rule.cfa_offset = (int32_t)(sizeof(uint64_t) - sp.offset);
    rule.is_inferred = true;
    return rule;
}
