#include "symbols/module_report.h"

#include "symbols/debug_info.h"
#include "symbols/package.h"

// Compressed debug info above this takes longer to unpack than a short recording costs in all.
#define COSTLY_PACKED_BYTES (256 * 1024)
#define MOST_OBJECT_FILES 16
#define RESOLVE "run: hotline resolve RESULT --symbols DIR"

static enum symbol_level level_of(const struct module *module)
{
    return symbol_level_of(symtab_origin(module->symtab), found_files_dwarf(&module->files),
                           module->files.binary);
}

static bool lines_are_costly(const struct module *module)
{
    for (struct elf_section section = {0};
         module->files.is_system_debug && mapped_elf_next_section(module->files.debug, &section);)
        if (section.header.sh_flags & SHF_COMPRESSED && section.bytes.left > COSTLY_PACKED_BYTES)
            return true;
    return false;
}

static char *places_tried(const struct module *module)
{
    GString *text = g_string_new(NULL);
    const GPtrArray *places = module->files.looked_in;
    for (unsigned i = 0; i < places->len; i++)
        if (strcmp(places->pdata[i], module->description.path) != 0)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "; looked in ",
                                   (char *)places->pdata[i]);
    if (module->description.asked_debuginfod)
        g_string_append(text, "; debuginfod gave nothing");
    return g_string_free(text, false);
}

static void set_debug_file_fix(const struct module *module, struct diagnosis *diagnosis)
{
    if (!module->description.build_id.size)
        diagnosis_set_fix(diagnosis, "record a build that has -g and is not stripped; link with "
                                     "-Wl,--build-id so that symbols can also be added later");
    else if (module->package)
        diagnosis_set_fix(diagnosis, "%s, then run: hotline resolve RESULT", module->package);
    else if (mapped_elf_section(module->files.binary, ".gnu_debuglink", NULL).left)
        diagnosis_set_fix(diagnosis, "install its debug package, set DEBUGINFOD_URLS, or put its "
                                     "debug file in a folder; then " RESOLVE);
    else
        diagnosis_set_fix(diagnosis, "put an unstripped copy or the debug file of this build in a "
                                     "folder and " RESOLVE "; or build with -g and do not strip");
}

static void diagnose_missing_binary(const struct module *module, GPtrArray *diagnoses)
{
    const struct module_description *about = &module->description;
    g_autofree char *id = build_id_text(&about->build_id), *tried = places_tried(module);
    bool is_replaced = about->state == BINARY_REPLACED || about->state == BINARY_READABLE;
    const char *fix = *id ? "put that build or its debug file in a folder and " RESOLVE
                          : "keep the file in place and readable, and record again";
    diagnoses_add(diagnoses, is_replaced ? CODE_BINARY_REPLACED : CODE_NO_SYMBOLS, SEVERITY_WARNING,
                  fix, "%s%s%s%s %s, so its functions have no names%s", about->path,
                  *id ? " (build id " : "", id, *id ? ")" : "",
                  about->state == BINARY_READABLE ? "was overwritten or is damaged"
                                                  : binary_state_text(about->state),
                  tried);
}

static void diagnose_stripped(const struct module *module, GPtrArray *diagnoses)
{
    g_autofree char *tried = places_tried(module);
    set_debug_file_fix(module, diagnoses_add(diagnoses, CODE_NO_SYMBOLS, SEVERITY_WARNING, NULL,
                                             "%s is stripped, so %s, and no debug file was found%s",
                                             module->description.path,
                                             level_of(module) == LEVEL_EXPORTS
                                                 ? "functions that it does not export have no names"
                                                 : "its functions have no names",
                                             tried));
}

// An object file beside the binary that still has the debug info that the binary lacks.
static char *object_with_debug_info(struct module *module, const GPtrArray *source_names)
{
    g_autofree char *folder = g_path_get_dirname(module->description.path);
    for (unsigned i = 0; i < MIN(source_names->len, MOST_OBJECT_FILES); i++) {
        g_autofree char *name = g_path_get_basename(source_names->pdata[i]);
        g_autofree char *path = g_strdup_printf("%s/%.*s.o", folder, (int)strcspn(name, "."), name);
        g_autofree char *found = NULL;
        struct file_request request = request_by(module->files.binary, PLACE_TARGET, path);
        AUTO_MAPPED_ELF object =
            mapped_elf_open(module->opener->open(module->opener, &request, &found));
        if (mapped_elf_has_dwarf(object) &&
            object->status.st_mtime <= module->files.binary->status.st_mtime)
            return g_steal_pointer(&path);
    }
    return NULL;
}

static void diagnose_no_lines(struct module *module, GPtrArray *diagnoses)
{
    const char *path = module->description.path;
    g_autoptr(GPtrArray) source_names = symtab_source_names(module->symtab);
    bool was_removed = !source_names->len || !module->files.binary ||
                       mapped_elf_section(module->files.binary, ".gnu_debuglink", NULL).left;
    g_autofree char *object = was_removed ? NULL : object_with_debug_info(module, source_names);
    g_autofree char *tried = places_tried(module);
    if (was_removed)
        set_debug_file_fix(module, diagnoses_add(diagnoses, CODE_NO_LINE_INFO, SEVERITY_INFO, NULL,
                                                 "%s has had its debug info stripped, and no debug "
                                                 "file with lines was found%s",
                                                 path, tried));
    else if (object)
        diagnoses_add(diagnoses, CODE_NO_LINE_INFO, SEVERITY_INFO,
                      "link with -g and without -s, -Wl,-S or -Wl,--strip-debug, and record again",
                      "the debug info of %s was dropped at link time: %s still has it", path,
                      object);
    else
        diagnoses_add(
            diagnoses, CODE_NO_LINE_INFO, SEVERITY_INFO,
            "add -g when compiling and when linking (it does not slow the program), check "
            "that the link has no -Wl,-S, and record again",
            "%s has symbols but no line info: it was built without -g, or linked with an "
            "option that drops debug info",
            path);
}

static void diagnose(struct module *module, struct report *report)
{
    const struct found_files *files = &module->files;
    for (unsigned i = 0; i < files->mismatches->len && report->level < LEVEL_LINES; i++) {
        g_autofree char *id = build_id_text(&module->description.build_id);
        diagnoses_add(report->diagnoses, CODE_DEBUG_MISMATCH, SEVERITY_WARNING,
                      "put the debug file of the very build that ran in a folder and " RESOLVE,
                      "%s and was not used: %s has %s%s", (char *)files->mismatches->pdata[i],
                      module->description.name, *id ? "build id " : "no build id", id);
    }
    if (report->level == LEVEL_NOTHING)
        diagnose_missing_binary(module, report->diagnoses);
    else if (report->level < LEVEL_SYMBOLS)
        diagnose_stripped(module, report->diagnoses);
    else if (report->level < LEVEL_LINES && !module->go)
        diagnose_no_lines(module, report->diagnoses);
    else if (module->debug_info)
        debug_info_diagnose(module->debug_info, module->description.name, report->diagnoses);
    else if (module->tried_debug_info && report->level == LEVEL_LINES)
        diagnoses_add(report->diagnoses, CODE_NO_LINE_INFO, SEVERITY_WARNING,
                      "put an intact copy in a folder and " RESOLVE,
                      "the debug info in %s is damaged, or too large to unpack",
                      files->debug_path ?: module->description.path);
    else if (report->lines_are_costly)
        diagnoses_add(report->diagnoses, CODE_NO_LINE_INFO, SEVERITY_INFO,
                      "run: hotline resolve RESULT",
                      "%s had so few samples that the lines in %s were left unread, to save time",
                      module->description.name, files->debug_path);
}

void module_report_put(struct module *module, enum package_search search, GByteArray *answer)
{
    struct report report = {
        .level = level_of(module),
        .has_binary = module->files.binary != NULL,
        .lines_are_costly = lines_are_costly(module) && !module->tried_debug_info,
        .symbols_from = symtab_origin(module->symtab),
        .debug_file = module->files.debug_path,
        .looked_in = g_ptr_array_ref(module->files.looked_in),
        .diagnoses = diagnoses_new(),
    };
    bool has_dwarf =
        module->tried_debug_info ? module->debug_info != NULL : report.level == LEVEL_LINES;
    report.has_lines = module->go || (has_dwarf && !report.lines_are_costly);
    if (search && !module->package && report.level < LEVEL_LINES)
        module->package = package_debug_command(module, search);
    diagnose(module, &report);
    report_put(answer, &report);
    report_clear(&report);
}
