// A list of results must not cost what loading them does, so only each one's first frame and its
// last few are read.
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "result/file.h"
#include "result/reader.h"
#include "views/reply.h"

#define FIRST_TAIL_BYTES 16384
#define TAIL_GROWTH 8

// The latest of each that was read, or NULL.
struct glance {
    Result__Recording *recording;
    Result__Status *status;
};

static void glance_clear(struct glance *glance)
{
    result__recording__free_unpacked(glance->recording, NULL);
    result__status__free_unpacked(glance->status, NULL);
}

// Reads to the end, or only until the recording is known.
static struct error *read_chunks(struct result_reader *reader, bool to_end, struct glance *glance)
{
    while (to_end || !glance->recording) {
        g_autoptr(Result__Chunk) chunk = NULL;
        TRY(result_reader_next(reader, false, &chunk));
        if (!chunk)
            break;
        if (chunk->n_recordings) {
            result__recording__free_unpacked(glance->recording, NULL);
            glance->recording = g_steal_pointer(&chunk->recordings[chunk->n_recordings - 1]);
        }
        if (to_end && chunk->n_statuses) {
            result__status__free_unpacked(glance->status, NULL);
            glance->status = g_steal_pointer(&chunk->statuses[chunk->n_statuses - 1]);
        }
    }
    return NULL;
}

static void describe(const struct glance *glance, bool being_recorded, json_t *row)
{
    static const Result__Recording no_recording = RESULT__RECORDING__INIT;
    static const Result__Status no_status = RESULT__STATUS__INIT;
    const Result__Recording *recording = glance->recording ? glance->recording : &no_recording;
    const Result__Status *status = glance->status ? glance->status : &no_status;
    enum profile_state state = profile_state_of(status, being_recorded);
    g_autofree char *command =
        text_command_line((const char *const *)recording->command, recording->n_command);
    json_object_update_new(
        row, json_pack("{s:s,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "state",
                       profile_state_names[state], "analysis", json_text(recording->analysis),
                       "target", json_text(recording->target), "command", json_text(command),
                       "host", json_text(recording->platform ? recording->platform->host : ""),
                       "started", json_date(recording->started_unix_ns), "started_unix_s",
                       json_seconds(MAX(recording->started_unix_ns, 0)), "elapsed_s",
                       json_seconds(profile_elapsed_of(recording, status, state)), "samples",
                       json_whole(status->samples), "cpu_s",
                       json_seconds(status->user_ns + status->system_ns), "stop_reason",
                       json_text(status->stop_reason)));
}

static struct error *read_row(const char *path, const char *id, json_t *row)
{
    AUTO_FD int fd = -1;
    TRY(result_open_to_read(path, &fd));
    bool being_recorded = result_is_being_recorded(fd);
    AUTO_READER reader = result_reader_create(fd, id);
    __attribute__((cleanup(glance_clear))) struct glance glance = {0};
    uint64_t bytes = MAX(lseek(fd, 0, SEEK_END), 0);
    json_object_set_new(row, "bytes", json_whole(bytes));
    TRY(read_chunks(reader, false, &glance));
    for (uint64_t tail = FIRST_TAIL_BYTES, start = 1; start && !glance.status;
         tail *= TAIL_GROWTH) {
        start = bytes - MIN(tail, bytes);
        result_reader_seek(reader, start);
        TRY(read_chunks(reader, true, &glance));
    }
    describe(&glance, being_recorded, row);
    return NULL;
}

json_t *views_list_row(const char *path)
{
    g_autofree char *id = result_id(path);
    json_t *row =
        json_pack("{s:o,s:s,s:i}", "id", json_text(id), "state", "unreadable", "bytes", 0);
    AUTO_ERROR error = read_row(path, id, row);
    if (error)
        json_object_set_new(row, "error", json_text(error->message));
    return row;
}

struct error *views_list(const char *folder, json_t **reply)
{
    g_autoptr(GPtrArray) entries = NULL;
    TRY(result_list(folder, &entries));
    json_t *rows = json_array();
    for (unsigned i = 0; i < entries->len; i++)
        json_array_append_new(rows,
                              views_list_row(((struct result_entry *)entries->pdata[i])->path));
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    if (!entries->len)
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_INFO,
                      "make one with: hotline record -- ./your-program",
                      "there are no results in this folder");
    *reply = json_pack("{s:o,s:o}", "rows", rows, "diagnostics", diagnoses_to_json(diagnoses));
    return NULL;
}

static const struct column columns[] = {
    {"id", "Result"},
    {"state", "State"},
    {"elapsed_s", "Elapsed", CELL_SECONDS},
    {"samples", "Samples", CELL_COUNT},
    {"bytes", "Size", CELL_BYTES},
    {"command", "Command"},
    {"started", "Started", .optional = true},
    {"target", "Target", .optional = true},
    {"analysis", "Analysis", .optional = true},
    {"error", "Error"},
    {0},
};

const struct view list_view = {
    .name = "list", .summary = "the results in a folder", .columns = columns};
