// The checksums of source files in a DWARF 5 line table, which libdw reads past.
#pragma once

#include "base/bytes.h"

#define MD5_SIZE 16

// `table` starts at the table's header. False if the file with this number has no checksum.
bool line_checksum(struct bytes table, uint64_t file_number, uint8_t checksum[MD5_SIZE]);
