// make_result FILE SAMPLES FUNCTIONS THREADS: writes a made-up result of that size.
#include <stdlib.h>

#include "../unit/synthetic.h"
#include "result/file.h"

int main(int argc, char **argv)
{
    if (argc != 5) {
        g_printerr("usage: make_result FILE SAMPLES FUNCTIONS THREADS\n");
        return 2;
    }
    int fd = -1;
    AUTO_ERROR error = result_create(argv[1], &fd);
    if (error) {
        error_print(error);
        return 1;
    }
    struct synthetic_plan plan = {1, strtoull(argv[2], NULL, 10), strtoul(argv[3], NULL, 10),
                                  strtoul(argv[4], NULL, 10), .frame_samples = 10000};
    struct synthetic truth = synthetic_write(fd, &plan);
    synthetic_clear(&truth);
    return 0;
}
