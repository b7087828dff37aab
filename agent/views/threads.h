// The order of the threads view, which a timeline's lanes share.
#pragma once

#include "views/reply.h"

// Sets `order` to struct ranked, whose `index` is the thread, as `sort` and `reverse` ask.
struct error *threads_rank(struct selection *selection, GArray **order);
