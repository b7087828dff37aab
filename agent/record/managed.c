#include "record/managed.h"

#include "record/stack_builder.h"

// Reserved addresses count up from 1, and those of defined functions lie above them.
#define DEFINED_ADDRESS_BIT (UINT64_C(1) << 62)
#define DIGEST_DIGITS 15

struct managed {
    struct pipeline *pipeline;
    struct result_writer *writer;
    struct runtimes *runtimes;
    uint64_t last_reserved;
    uint32_t last_defined_id;
};

static uint32_t find_module(void *context, const char *name, bool is_interpreted)
{
    const struct managed *managed = context;
    struct naming_module module = {
        .kind = is_interpreted ? RESULT__MODULE_KIND__INTERPRETED : RESULT__MODULE_KIND__JIT,
        .name = name,
        .path = name,
    };
    return stack_builder_add_module(pipeline_stack_builder(managed->pipeline), module);
}

static uint32_t location_of(const struct function_sink *sink, uint64_t address)
{
    const struct managed *managed = sink->context;
    return stack_builder_location(pipeline_stack_builder(managed->pipeline), sink->module_id,
                                  address);
}

static void name_location(const struct function_sink *sink, uint32_t location_id,
                          const struct managed_function *function, uint32_t line)
{
    const struct managed *managed = sink->context;
    struct result_function written = {
        .module_id = sink->module_id,
        .name = function->name,
        .full_name = function->full_name,
        .file_id = result_writer_file(managed->writer, function->path),
        .line = function->first_line,
    };
    naming_name_location(pipeline_naming(managed->pipeline), location_id, &written, function->path,
                         line, process_identity(sink->process));
}

// The address is a digest, so the same function is one location in every process and every tier.
static uint64_t define(const struct function_sink *sink, const struct managed_function *function,
                       uint32_t line)
{
    struct managed *managed = sink->context;
    g_autofree char *key =
        g_strdup_printf("%u %u %s\n%s", line, function->first_line,
                        function->full_name ?: function->name, function->path ?: "");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, key, -1);
    digest[DIGEST_DIGITS] = '\0';
    uint64_t address = DEFINED_ADDRESS_BIT | g_ascii_strtoull(digest, NULL, 16);
    uint32_t location_id = location_of(sink, address);
    if (location_id > managed->last_defined_id) {
        managed->last_defined_id = location_id;
        name_location(sink, location_id, function, line);
    }
    return address;
}

static void name_reserved(const struct function_sink *sink, uint64_t address,
                          const struct managed_function *function)
{
    name_location(sink, location_of(sink, address), function, function->first_line);
}

static uint64_t reserve(const struct function_sink *sink, const char *meanwhile)
{
    uint64_t address = ++((struct managed *)sink->context)->last_reserved;
    name_reserved(sink, address, &(struct managed_function){(char *)meanwhile});
    return address;
}

struct managed *managed_start(struct pipeline *pipeline, struct result_writer *writer,
                              int python_map_fd, enum runtime_kind adjusted)
{
    struct managed *managed = g_new(struct managed, 1);
    struct function_sink sink = {find_module, define, reserve, name_reserved, managed};
    *managed = (struct managed){pipeline, writer, runtimes_create(sink, python_map_fd, adjusted)};
    stack_builder_use_runtimes(pipeline_stack_builder(pipeline), managed->runtimes);
    return managed;
}

struct runtimes *managed_runtimes(const struct managed *managed)
{
    return managed->runtimes;
}

void managed_finish(struct managed *managed)
{
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    stack_builder_use_runtimes(pipeline_stack_builder(managed->pipeline), NULL);
    runtimes_destroy(managed->runtimes, diagnoses);
    for (unsigned i = 0; i < diagnoses->len; i++) {
        const struct diagnosis *diagnosis = diagnoses->pdata[i];
        result_writer_diagnosis(managed->writer, diagnosis, diagnosis->message);
    }
    g_free(managed);
}
