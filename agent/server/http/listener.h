// The one listening socket.
#pragma once

#include "server/serve_options.h"

// Refuses to go beyond loopback in the clear. `url` has the port that was bound, and no path.
struct error *listener_open(const struct serve_options *options, int *fd, char **url);
