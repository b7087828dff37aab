// Tokens and passwords that people keep in a file or the environment.
#pragma once

#include "diagnose/error.h"

#define TOKEN_VARIABLE "HOTLINE_TOKEN"

// The file's one line, without a byte order mark or the white space around it.
struct error *secret_read(const char *path, char **secret);

// The token in `path`, or without one that in the environment, or else NULL.
struct error *secret_find_token(const char *path, char **token);

// 192 random bits, in letters and digits.
char *secret_generate(void);
