#include "base/units.h"
#include "check.h"
#include "options/record_options.h"

static struct error *parse(const char *line, struct record_options *options)
{
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);
    struct option_set sets[] = {{record_option_table, options}, {0}};
    TRY(options_parse(sets, (int)g_strv_length(argv), argv, true, &options->command));
    if (!*options->command)
        g_clear_pointer(&options->command, g_strfreev);
    return record_options_check(options);
}

static void units_are_read_as_people_type_them(UNUSED_STATE)
{
    uint64_t value = 0;
    assert_true(units_parse_duration("0.01MS", &value) && value == 10000);
    assert_true(units_parse_duration(" 5 m", &value) && value == 300000000000);
    assert_true(units_parse_size("5mb", &value) && value == 5000000);
    assert_true(units_parse_size("1GiB", &value) && value == 1 << 30);
    const char *wrong[] = {"", "-1", "1.2.3", "nan", "0x10", "5 parsecs", "99999999999999h", "1,5"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(units_parse_duration(wrong[i], &value));
}

static void a_command_keeps_its_own_options(UNUSED_STATE)
{
    struct record_options options = RECORD_OPTIONS_INIT;
    assert_ok(parse("record -F 4k --capture=BPF ls -d --pid", &options));
    assert_int_equal(record_options_interval_ns(&options), 250000);
    assert_int_equal(options.capture, CAPTURE_BPF);
    assert_int_equal(g_strv_length(options.command), 3);
    assert_string_equal(options.command[2], "--pid");
    record_options_clear(&options);
}

static void each_mistake_is_named(UNUSED_STATE)
{
    const char *cases[][2] = {
        {"record --duraton 3 ls", "duraton"},    {"record -d", "needs a value"},
        {"record -d 0 ls", "more than 0"},       {"record --pid 1,x", "1,x"},
        {"record --pid 1 ls", "more than one"},  {"record", "no target"},
        {"record --system=1", "takes no value"}, {"record -F 1000000 ls", "cannot sample"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct record_options options = RECORD_OPTIONS_INIT;
        assert_refused(parse(cases[i][0], &options), CODE_USAGE, cases[i][1]);
        record_options_clear(&options);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_are_read_as_people_type_them),
        cmocka_unit_test(a_command_keeps_its_own_options),
        cmocka_unit_test(each_mistake_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
