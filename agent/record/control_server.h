// The recorder's end of result/control.h.
#pragma once

#include "record/recording.h"

// A listening socket, or -1: a recording that nobody can control is still worth having.
int control_server_open(const struct recording *recording);

// Carries out the request of one waiting client.
void control_server_answer(int listener_fd, struct recording *recording);
