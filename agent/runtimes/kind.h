// The managed runtimes that we know by name.
#pragma once

enum runtime_kind { RUNTIME_OTHER, RUNTIME_JAVA, RUNTIME_NODE, RUNTIME_DOTNET, RUNTIME_KINDS };

struct runtime_facts {
    const char *title;
    const char *module_name;
    const char *names_fix; // how to have its code named
};

extern const struct runtime_facts runtime_facts[RUNTIME_KINDS];

// By the file name of an executable or library.
enum runtime_kind runtime_kind_of(const char *name);
