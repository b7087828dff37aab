// Keeps a code map close to a running JVM's code. Its perf map is a snapshot, and holds up its
// compiler while it is written, so it is asked for often at first, and later only when it is
// needed.
#pragma once

#include "runtimes/code_map.h"
#include "runtimes/jit_owner.h"

struct jvm_maps;

// `was_asked` is set once the JVM has answered.
struct jvm_maps *jvm_maps_create(struct jit_owner owner, struct code_map *map, bool *was_asked);

void jvm_maps_note_sample(struct jvm_maps *maps, uint64_t time_ns, bool was_named);
void jvm_maps_poll(struct jvm_maps *maps);

// Frees it. If names are lacking, it first waits for a last snapshot, or takes the one that the JVM
// wrote as it ended.
void jvm_maps_finish(struct jvm_maps *maps, bool lacks_names);
