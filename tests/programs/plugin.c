// A library whose busy function is named with -DBODY=NAME, so that two builds differ only in that.
#include "work.h"

#ifndef BODY
#define BODY plugin_body
#endif

KEEP_FRAME void BODY(double seconds)
{
    WORK_FOR(seconds);
}

KEEP_FRAME void plugin_work(double seconds)
{
    BODY(seconds);
}
