// A checksum would stop almost every mutation, so the input is tried both as a whole file and as
// the content of a well-made frame, after a sound result whose ids it can use. Every view then
// runs.
#include <sys/mman.h>
#include <zstd.h>

#include "../unit/synthetic.h"
#include "base/cleanup.h"
#include "views/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// One view for each input keeps a run quick.
static void show(struct profile *profile, uint8_t choice)
{
    size_t count = 0;
    while (views_all()[count])
        count++;
    const struct view *view = views_all()[choice % count];
    struct query query = QUERY_DEFAULTS;
    query.metric = (int)(choice / count % 3);
    query.fold_system = choice / count / 3 % 2;
    query.from_ns = choice / count / 6 % 2 * SYNTHETIC_STEP_NS;
    g_autoptr(json_t) reply = NULL;
    AUTO_ERROR error = view_run(view, profile, &query, &reply);
    for (int format = VIEW_FORMAT_TEXT; !error && format <= VIEW_FORMAT_CSV; format++)
        g_string_free(view_render(view, reply, format, 80), TRUE);
}

static void read_file(int fd, uint8_t choice)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    json_decref(views_list_row(path));
    AUTO_PROFILE profile = NULL;
    AUTO_ERROR error = profile_open(path, &profile);
    if (!error)
        show(profile, choice);
}

static void replace_from(int fd, off_t offset, const void *data, size_t size)
{
    g_assert(ftruncate(fd, offset) == 0 && pwrite(fd, data, size, offset) == (ssize_t)size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int sound = -1;
    static off_t sound_size;
    static ZSTD_CCtx *context;
    if (sound < 0) {
        sound = memfd_create("sound", 0);
        struct synthetic truth =
            synthetic_write(dup(sound), &(struct synthetic_plan){1, 8, 3, 2, 8, .threading = true});
        synthetic_clear(&truth);
        sound_size = lseek(sound, 0, SEEK_END);
        context = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    }
    if (size == 0)
        return 0;
    AUTO_FD int raw = memfd_create("raw", 0);
    replace_from(raw, 0, data + 1, size - 1);
    read_file(raw, data[0]);

    // Field 1, the format version, is 1.
    g_autoptr(GByteArray) chunk =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)"\x08\x01", 2);
    g_byte_array_append(chunk, data + 1, size - 1);
    g_autofree uint8_t *frame = g_malloc(ZSTD_compressBound(chunk->len));
    replace_from(
        sound, sound_size, frame,
        ZSTD_compress2(context, frame, ZSTD_compressBound(chunk->len), chunk->data, chunk->len));
    read_file(sound, data[0] + size);
    return 0;
}
