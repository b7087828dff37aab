#include "check.h"

#include "base/embed.h"
#include "server/api/record_request.h"
#include "server/api/routes.h"

EMBED_FILE(described_text, "proto/openapi.json");

static void the_description_and_the_routes_agree(UNUSED_STATE)
{
    g_autoptr(json_t) description = json_loads(described_text, 0, NULL);
    json_t *paths = json_object_get(description, "paths");
    for (const struct route *route = routes; route->path; route++) {
        g_autofree char *method = g_ascii_strdown(route->method, -1);
        json_t *path = json_object_get(paths, route->path);
        if (json_object_del(path, method) < 0 && route->role != ROLE_NONE)
            fail_msg("%s %s is not described", route->method, route->path);
        if (!json_object_size(path))
            json_object_del(paths, route->path);
    }
    if (json_object_size(paths))
        fail_msg("%s has no route", json_object_iter_key(json_object_iter(paths)));
}

// Whatever a request's text holds, the recorder reads it back as the value of the same option.
static void a_value_never_becomes_an_option(UNUSED_STATE)
{
    static const char *const pieces[] = {"-", "--", "output", "=", " ", "-o", "/", "\n", "'", "é"};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, 6); left > 0; left--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(json_t) body = json_pack("{s:s,s:f}", "name", text->str, "duration", 0.00025);
        AUTO_RECORD_REQUEST struct record_request request = RECORD_REQUEST_INIT;
        assert_ok(record_request_from_json(&request, body));

        g_ptr_array_insert(request.words, 0, g_strdup("record"));
        g_ptr_array_add(request.words, NULL);
        struct record_options read = RECORD_OPTIONS_INIT;
        g_auto(GStrv) rest = NULL;
        assert_ok(options_parse((struct option_set[]){{record_option_table, &read}, {0}},
                                (int)request.words->len - 1, (char **)request.words->pdata, true,
                                &rest));
        assert_string_equal(read.name, text->str);
        assert_int_equal(read.duration_ns, 250000);
        assert_true(!read.output && !*rest);
        record_options_clear(&read);
    }
}

static void the_memo_is_bounded_and_keeps_what_is_used(UNUSED_STATE)
{
    enum { LIMIT = 20000, SIZE = 1000, KEYS = 200 };
    struct memo *memo = memo_create(LIMIT);
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_malloc0(SIZE), SIZE);
    memo_keep(memo, "favourite", bytes);
    for (int i = 0; i < KEYS; i++) {
        g_autofree char *key = g_strdup_printf("%d", i);
        memo_keep(memo, key, bytes);
        g_autoptr(GBytes) favourite = memo_find(memo, "favourite");
        assert_ptr_equal(favourite, bytes);
    }
    int kept = 0;
    for (int i = KEYS; i-- > 0;) {
        g_autofree char *key = g_strdup_printf("%d", i);
        g_autoptr(GBytes) found = memo_find(memo, key);
        kept += found != NULL;
    }
    assert_in_range(kept, 1, LIMIT / SIZE);
    memo_destroy(memo);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_description_and_the_routes_agree),
        cmocka_unit_test(a_value_never_becomes_an_option),
        cmocka_unit_test(the_memo_is_bounded_and_keeps_what_is_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
