#include "events/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct machine machine;
    if (!machine.root)
        machine_init(&machine, platform_get(), "");
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_auto(GStrv) texts = request_split(text, groups);
    g_assert(groups->len == g_strv_length(texts));
    for (unsigned i = 0; i < MIN(groups->len, 4); i++) {
        AUTO_REQUEST request = {0};
        AUTO_ERROR error = request_parse(&machine, texts[i], &request);
        g_assert(error ? error->fix != NULL : request.event.attr_count > 0);
    }
    return 0;
}
