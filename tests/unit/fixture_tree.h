// A scratch folder of small text files, to stand in for /sys and /proc.
#pragma once

// `files` alternates paths and contents, and ends with NULL. The caller removes the tree.
char *fixture_tree_create(const char *const *files);
void fixture_tree_add(const char *root, const char *const *files);
void fixture_tree_remove(char *root);
