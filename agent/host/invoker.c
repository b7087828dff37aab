#include "host/invoker.h"

#include <glib.h>
#include <unistd.h>

#include "base/log.h"

void invoker_give(int fd)
{
    guint64 uid = 0, gid = 0;
    const char *uid_text = g_getenv("SUDO_UID"), *gid_text = g_getenv("SUDO_GID");
    if (geteuid() == 0 && uid_text && gid_text &&
        g_ascii_string_to_unsigned(uid_text, 10, 1, G_MAXINT32, &uid, NULL) &&
        g_ascii_string_to_unsigned(gid_text, 10, 0, G_MAXINT32, &gid, NULL) &&
        fchown(fd, (uid_t)uid, (gid_t)gid) < 0)
        log_info("cannot give the file to uid %s: %m", uid_text);
}
