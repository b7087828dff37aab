#include "runtimes/kind.h"

#include <glib.h>

const struct runtime_facts runtime_facts[RUNTIME_KINDS] = {
    [RUNTIME_OTHER] = {"The program", "[jit]",
                       "have its JIT compiler write /tmp/perf-PID.map or a jitdump file"},
    [RUNTIME_JAVA] = {"Java", "[java]",
                      "use HotSpot 17 or later, and start it with -XX:+UnlockDiagnosticVMOptions "
                      "-XX:+DumpPerfMapAtExit or without -XX:+DisableAttachMechanism"},
    [RUNTIME_NODE] = {"Node", "[node]",
                      "start node with --perf-basic-prof --interpreted-frames-native-stack, "
                      "which NODE_OPTIONS also takes"},
    [RUNTIME_DOTNET] = {".NET", "[dotnet]",
                        "start it with DOTNET_PerfMapEnabled=1 in its environment; with "
                        "DOTNET_ReadyToRun=0 too, precompiled code is compiled afresh and named"},
};

enum runtime_kind runtime_kind_of(const char *name)
{
    static const struct {
        const char *pattern;
        enum runtime_kind kind;
    } names[] = {
        {"java", RUNTIME_JAVA},
        {"libjvm.so", RUNTIME_JAVA},
        {"node", RUNTIME_NODE},
        {"nodejs", RUNTIME_NODE},
        {"libnode.so*", RUNTIME_NODE},
        {"dotnet", RUNTIME_DOTNET},
        {"libcoreclr.so", RUNTIME_DOTNET},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_pattern_match_simple(names[i].pattern, name))
            return names[i].kind;
    }
    return RUNTIME_OTHER;
}
