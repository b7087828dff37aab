// Talks to the recorder that is writing a result. Only the recorder's user, the result's owner and
// root are heard.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "diagnose/error.h"

#define CONTROL_TEXT_LIMIT 1024

enum control_verb { CONTROL_STATUS, CONTROL_PAUSE, CONTROL_RESUME, CONTROL_STOP, CONTROL_MARK };

// By enum control_verb, ending with NULL.
extern const char *const control_verb_names[];

// Returns once the change has taken effect and is in the file. `text` names a mark. The reply has
// `state`, `elapsed_s`, `paused_s`, `samples`, `lost_samples` and `bytes`. CODE_CONFLICT means that
// nobody is recording this result.
struct error *control_send(const char *result_path, enum control_verb verb, const char *text,
                           json_t **reply);

// Where the recording with this uuid listens. A request is one packet: the verb as a byte, then the
// text. The reply is one packet of JSON.
socklen_t control_address(const char *uuid, struct sockaddr_un *address);
