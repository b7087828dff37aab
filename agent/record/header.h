#pragma once

#include "record/recording.h"

// Writes the Recording message: what is recorded, where and how.
void header_write(const struct recording *recording);
