// Opens files for the worker. Paths come from a target's debug info, so each is opened below the
// target's root and with its rights, or inside a folder that the user offered.
//
// Threads may share a broker.
#pragma once

#include "process/identity.h"
#include "symbols/opener.h"

struct broker;

// What may be opened on behalf of one module. It borrows all of this.
struct module_files {
    int binary_fd;
    const struct identity *identity;              // NULL means our own
    const char *debug_download, *source_download; // files in debuginfod's cache, or NULL
    bool offered_only; // its paths are of unknown origin: use the folders alone
};

// Both are arrays of char *, and may be NULL.
struct broker *broker_create(const GPtrArray *symbol_folders, const GPtrArray *source_folders);
void broker_destroy(struct broker *broker);

// As struct opener's open().
int broker_open(struct broker *broker, const struct module_files *files,
                const struct file_request *request, char **found_path);
