// PROCESS;ROOT;...;LEAF COUNT, sorted, with one line for each distinct text.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/writers.h"
#include "views/name_tree.h"

struct folding {
    struct selection *selection;
    struct name_tree *tree;
    uint32_t *function_labels, *thread_labels; // 0 until needed
    GArray *frames;
};

static uint32_t label_of(struct name_tree *tree, const char *name, const char *suffix)
{
    g_autofree char *printable = g_strdelimit(text_printable(name), ";", ':');
    return name_tree_label(tree, g_strconcat(*printable ? printable : "[unknown]", suffix, NULL));
}

static uint32_t process_node(struct folding *folding, uint32_t thread)
{
    const struct profile *profile = folding->selection->profile;
    const char *name = profile->threads.at[thread].process_name;
    // Stacks that came from a folded file leave as they came.
    if (!*name && profile->recording->lacks_threads)
        return 0;
    if (!folding->thread_labels[thread])
        folding->thread_labels[thread] = label_of(folding->tree, name, "");
    return name_tree_child(folding->tree, 0, folding->thread_labels[thread]);
}

static uint32_t leaf_node(struct folding *folding, const struct export_row *row)
{
    const struct profile *profile = folding->selection->profile;
    uint32_t node = process_node(folding, row->thread);
    selection_frames(folding->selection, row->stack, folding->frames);
    for (unsigned i = 0; i < folding->frames->len; i++) {
        uint32_t function = g_array_index(folding->frames, struct frame, i).function;
        uint32_t *label = &folding->function_labels[function];
        if (!*label) {
            bool in_kernel = export_module(profile, function)->kind == RESULT__MODULE_KIND__KERNEL;
            *label = label_of(folding->tree, profile->functions.at[function].name,
                              in_kernel ? "_[k]" : "");
        }
        node = name_tree_child(folding->tree, node, *label);
    }
    return node ? node : name_tree_child(folding->tree, 0, label_of(folding->tree, "", ""));
}

static void print_lines(const struct name_tree *tree, const uint64_t *amounts, uint64_t unit,
                        FILE *out)
{
    g_autofree uint32_t *order = name_tree_order(tree);
    g_autofree size_t *line_lengths = g_new0(size_t, name_tree_size(tree));
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t i = 1; i < name_tree_size(tree); i++) {
        uint32_t node = order[i], parent = name_tree_parent(tree, node);
        g_string_truncate(line, line_lengths[parent]);
        if (parent)
            g_string_append_c(line, ';');
        g_string_append(line, tree->labels->pdata[name_tree_label_of(tree, node)]);
        line_lengths[node] = line->len;
        uint64_t count = (amounts[node] + unit / 2) / unit;
        if (count) {
            fwrite(line->str, 1, line->len, out);
            fprintf(out, " %" PRIu64 "\n", count);
        }
    }
}

void folded_write(struct selection *selection, FILE *out)
{
    const struct profile *profile = selection->profile;
    AUTO_NAME_TREE tree = name_tree_create();
    g_autofree uint32_t *function_labels = g_new0(uint32_t, profile->functions.count);
    g_autofree uint32_t *thread_labels = g_new0(uint32_t, profile->threads.count);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct folding folding = {selection, tree, function_labels, thread_labels, frames};

    bool in_samples = selection->metric == METRIC_CPU;
    g_autoptr(GArray) rows = export_sums(selection);
    g_autoptr(GArray) amounts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (unsigned i = 0; i < rows->len; i++) {
        const struct export_row *row = &g_array_index(rows, struct export_row, i);
        uint32_t node = leaf_node(&folding, row);
        g_array_set_size(amounts, name_tree_size(tree));
        g_array_index(amounts, uint64_t, node) += in_samples ? row->samples : row->value;
    }
    print_lines(tree, (uint64_t *)amounts->data, in_samples ? 1 : NS_PER_US, out);
}
