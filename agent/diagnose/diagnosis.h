// Why an answer is empty, partial or doubtful, in the recording's own numbers, and what to do.
// A list of diagnoses is a GPtrArray from diagnoses_new().
#pragma once

#include "diagnose/error.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR };

struct diagnosis {
    enum code code;
    enum severity severity;
    char *message;
    char *fix;
};

const char *severity_name(enum severity severity);
enum severity severity_from_name(const char *name);

GPtrArray *diagnoses_new(void);

// The format takes %m. `fix` is NULL only when diagnosis_set_fix() follows. The list owns the
// result.
struct diagnosis *diagnoses_add(GPtrArray *list, enum code code, enum severity severity,
                                const char *fix, const char *format, ...)
    __attribute__((format(printf, 5, 6), returns_nonnull));

void diagnosis_set_fix(struct diagnosis *diagnosis, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool diagnoses_contain(const GPtrArray *list, enum code code);

// An array of {"code", "severity", "message", "fix"}, the most severe first.
json_t *diagnoses_to_json(const GPtrArray *list);
