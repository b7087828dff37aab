#include "fixture_tree.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

void fixture_tree_add(const char *root, const char *const *files)
{
    for (; *files; files += 2) {
        g_autofree char *path = g_build_filename(root, files[0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        if (!g_file_set_contents_full(path, files[1], -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
            g_error("cannot write %s", path);
    }
}

char *fixture_tree_create(const char *const *files)
{
    char *root = g_dir_make_tmp("hotline-test-XXXXXX", NULL);
    fixture_tree_add(root, files);
    return root;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *stat,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

void fixture_tree_remove(char *root)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(root);
}
