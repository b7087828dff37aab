// lookup FILE: for each hexadecimal address on standard input, prints its inline chain as a line of
// JSON, so that the symbolizer can be compared with others on addresses that no sample fell on.
#include <fcntl.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "symbols/broker.h"
#include "symbols/module.h"

struct direct_opener {
    struct opener opener;
    struct broker *broker;
    struct module_files files;
};

static int open_directly(struct opener *opener, const struct file_request *request, char **found)
{
    struct direct_opener *direct = (struct direct_opener *)opener;
    return broker_open(direct->broker, &direct->files, request, found);
}

static void print_chain(const GArray *links)
{
    g_autoptr(json_t) chain = json_array();
    for (unsigned i = 0; i < links->len; i++) {
        const struct chain_link *link = &g_array_index(links, struct chain_link, i);
        json_array_append_new(
            chain, json_pack("{s:o,s:o,s:I}", "name", json_text(link->names->name), "file",
                             json_text(link->path), "line", (json_int_t)link->line));
    }
    json_dumpf(chain, stdout, JSON_COMPACT);
    putchar('\n');
}

int main(int argc, char **argv)
{
    AUTO_FD int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    AUTO_MAPPED_ELF file = mapped_elf_open(dup(fd));
    if (!file)
        return EXIT_FAILURE;
    struct direct_opener direct = {{open_directly}, broker_create(NULL, NULL), {fd}};
    g_autofree char *path = g_canonicalize_filename(argv[1], NULL);
    struct module *module = module_create(
        &direct.opener,
        &(struct module_description){.name = strrchr(path, '/') + 1,
                                     .path = path,
                                     .build_id = file->build_id,
                                     .written_unix_ns = written_unix_ns(&file->status)});
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct chain_link));
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        module_chain(module, strtoull(line, NULL, 16), true, links);
        print_chain(links);
    }
    module_destroy(module);
    broker_destroy(direct.broker);
    g_clear_pointer(&direct.opener.symbol_files, g_array_unref);
    return EXIT_SUCCESS;
}
