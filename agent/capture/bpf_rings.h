// The recorder's side of bpf/ring.bpf.h and bpf/stacks.bpf.h, for any BPF object that uses them.
#pragma once

#include <bpf/libbpf.h>

#include "capture/bpf/abi.h"
#include "capture/drain.h"
#include "capture/record.h"
#include "diagnose/error.h"

struct bpf_rings;

// Before the object is loaded. The result is the value for its `ring_bytes`.
uint64_t bpf_rings_set_size(struct bpf_map *rings, uint64_t least_bytes);

// After it is loaded. The drain owns the result, and passes each record, which opens with a
// struct ring_record, to `receiver`. The object must outlive the drain.
struct error *bpf_rings_open(struct bpf_map *rings, struct bpf_map *doorbell, struct drain *drain,
                             struct drain_receiver receiver, struct bpf_rings **out);

// Records that found no room, on all CPUs.
uint64_t bpf_rings_lost(const struct bpf_rings *rings);

// Decodes the struct task_stacks at `offset` in a record into zeroed `stacks`.
void bpf_record_stacks(const struct ring_record *record, size_t offset,
                       struct captured_stacks *stacks);

// From the SAVED_REGISTERS words that a program copied.
void bpf_saved_registers(const __u64 *saved, struct registers *registers);
