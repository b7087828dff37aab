#pragma once

// Prints a result's top hotspots, its diagnoses and what to type next to standard error.
void report_print_closing(const char *result_path);
