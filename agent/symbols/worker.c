#include "symbols/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "symbols/code.h"
#include "symbols/download.h"
#include "symbols/module_report.h"
#include "symbols/sandbox.h"
#include "symbols/source_text.h"

// A build that runs thousands of programs must not keep them all in memory.
#define MOST_MODULES 512

static int ask_for_file(G_GNUC_UNUSED struct opener *opener, const struct file_request *request,
                        char **found_path)
{
    g_autoptr(GByteArray) message = g_byte_array_new();
    wire_u8(message, WORKER_NEEDS_FILE);
    wire_u8(message, request->place);
    wire_string(message, request->path);
    wire_u32(message, request->number);
    wire_u32(message, request->author_uid);
    wire_u32(message, request->author_gid);
    int fd = -1;
    g_autoptr(GByteArray) reply =
        wire_send(WORKER_SOCKET_FD, message, -1) ? wire_receive(WORKER_SOCKET_FD, &fd) : NULL;
    if (!reply)
        _Exit(EXIT_SUCCESS);
    struct bytes said = bytes_of(reply->data, reply->len);
    int failure = (int)bytes_u32(&said);
    const char *path = bytes_string(&said);
    *found_path = *path ? g_strdup(path) : NULL;
    errno = failure;
    return fd;
}

static void put_chains(struct module *module, struct bytes addresses, bool with_lines,
                       GByteArray *answer)
{
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct chain_link));
    g_autoptr(GByteArray) chains = g_byte_array_new();
    struct chain_encoder encoder = chain_encoder_init(chains);
    while (addresses.left >= sizeof(uint64_t)) {
        uint64_t address = bytes_u64(&addresses), elf_addr = module_elf_addr(module, address);
        const struct function *function = module_chain(module, elf_addr, with_lines, links);
        chain_put(&encoder, function->start + (address - elf_addr),
                  MIN(function->end - function->start, UINT32_MAX), function->symbol != NULL,
                  (const struct chain_link *)links->data, links->len);
    }
    chain_encoder_deinit(&encoder);
    // Only now is it known which parts of the debug info are missing.
    if (with_lines)
        module_report_put(module, SEARCH_NO_PACKAGE, answer);
    g_byte_array_append(answer, chains->data, chains->len);
}

static void put_functions(struct module *module, const char *pattern, GByteArray *answer)
{
    g_autoptr(GPtrArray) found = symtab_match(module->symtab, pattern);
    for (unsigned i = 0; i < found->len; i++) {
        const struct function *function = found->pdata[i];
        wire_string(answer, function->names.name);
        wire_u64(answer, function->start);
        wire_u64(answer, function->end - function->start);
    }
}

static void put_answer(struct module *module, enum question kind, struct bytes arguments,
                       GByteArray *answer)
{
    g_autofree char *variable = NULL;
    switch (kind) {
    case ASK_REPORT:
        module_report_put(module, bytes_u8(&arguments), answer);
        break;
    case ASK_NAMES:
    case ASK_LINES:
        put_chains(module, arguments, kind == ASK_LINES, answer);
        break;
    case ASK_CODE:
        code_put(module, arguments, answer);
        break;
    case ASK_SOURCE:
        source_text_put(module, arguments, answer);
        break;
    case ASK_FUNCTIONS:
        put_functions(module, bytes_string(&arguments), answer);
        break;
    case ASK_VARIABLE:
        wire_string(answer, variable = symtab_variable(module->symtab, bytes_u64(&arguments)));
        break;
    case ASK_DEBUGINFOD:
        break;
    }
}

// The list has the module used last at its head.
static struct module *module_for(GQueue *modules, struct opener *opener,
                                 const struct module_description *wanted)
{
    GList *entry = modules->head;
    while (entry && ((struct module *)entry->data)->description.id != wanted->id)
        entry = entry->next;
    if (!entry && modules->length == MOST_MODULES)
        entry = modules->tail;
    struct module *module = entry ? entry->data : NULL;
    if (entry)
        g_queue_delete_link(modules, entry);
    if (module && !module_is_current(module, wanted))
        g_clear_pointer(&module, module_destroy);
    g_queue_push_head(modules, module ?: module_create(opener, wanted));
    return g_queue_peek_head(modules);
}

void worker_run(bool downloads)
{
    prctl(PR_SET_NAME, "hotline-symbols");
    if (downloads)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    else
        sandbox_enter();
    struct opener opener = {.open = ask_for_file};
    GQueue modules = G_QUEUE_INIT;
    for (bool is_wanted = true; is_wanted;) {
        g_autoptr(GByteArray) message = wire_receive(WORKER_SOCKET_FD, NULL);
        if (!message)
            break;
        struct bytes question = bytes_of(message->data, message->len);
        enum question kind = bytes_u8(&question);
        struct module_description module = description_take(&question);
        g_autoptr(GByteArray) answer = g_byte_array_new();
        wire_u8(answer, WORKER_ANSWERS);
        if (downloads)
            download_put(&module.build_id, bytes_string(&question), answer);
        else
            put_answer(module_for(&modules, &opener, &module), kind, question, answer);
        is_wanted = wire_send(WORKER_SOCKET_FD, answer, -1);
    }
    g_queue_clear_full(&modules, (GDestroyNotify)module_destroy);
    g_clear_pointer(&opener.symbol_files, g_array_unref);
}
