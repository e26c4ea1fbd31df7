#include "overlay/git/worktree_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/fields.h"
#include "overlay/git/subfolder_rules.h"
#include "overlay/git/worktree_internal.h"

#define MAX_RULES_BYTES (256 * KIB)

struct rule_file {
    char *path;
    bool is_trusted; /* named by the user's own config, not by the repository's */
};

struct settings {
    struct worktree *worktree;
    cJSON *config;
    struct rule_file excludes, attributes;
    char *initial_branch;
};

/* Only settings that affect the files in the work tree are copied. Others may contain secrets or
 * name programs. */
bool worktree_setting_is_copied(const char *key)
{
    static const char *const copied[] = {"core.autocrlf",          "core.eol",
                                         "core.filemode",          "core.symlinks",
                                         "core.ignorecase",        "core.sparsecheckout",
                                         "core.sparsecheckoutcone"};
    for (size_t i = 0; i < COUNT(copied); i++)
        if (streq(key, copied[i]))
            return true;
    return false;
}

/* git has several spellings for each boolean. */
static const char *normalize_boolean(const char *value)
{
    static const char *const spellings[][2] = {
        {"true", "true"}, {"yes", "true"},  {"on", "true"}, {"1", "true"}, {"false", "false"},
        {"no", "false"},  {"off", "false"}, {"0", "false"}, {"", "false"}};
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (!strcasecmp(value, spellings[i][0]))
            return spellings[i][1];
    return value;
}

static void set_rule_file(struct rule_file *file, const char *top, const char *value,
                          const char *scope)
{
    free(file->path);
    file->path = *value ? path_absolute(top, value) : NULL;
    file->is_trusted = !streq(scope, "local") && !streq(scope, "worktree");
}

static void apply_setting(struct settings *s, const char *scope, const char *key, const char *value)
{
    const char *last = strrchr(key, '.');
    if (worktree_setting_is_copied(key)) {
        json_set_string(s->config, key, normalize_boolean(value));
    } else if (streq(key, "core.excludesfile")) {
        set_rule_file(&s->excludes, s->worktree->top, value, scope);
    } else if (streq(key, "core.attributesfile")) {
        set_rule_file(&s->attributes, s->worktree->top, value, scope);
    } else if (streq(key, "init.defaultbranch")) {
        string_set(&s->initial_branch, value);
    } else if (starts_with(key, "filter.") && last > key + strlen("filter.") && *value &&
               (streq(last, ".clean") || streq(last, ".smudge") || streq(last, ".process"))) {
        char *name = xmemdup(key + strlen("filter."), (size_t)(last - key) - strlen("filter."));
        list_add_once(&s->worktree->filters, name);
        free(name);
    }
}

/* Each entry has three fields: its scope, its origin, and its key with a newline and the value if
 * it has one. */
static void parse_config(struct settings *s, const struct buf *listing)
{
    struct fields fields = {buf_text(listing), buf_text(listing) + listing->size};
    struct list origins = {0};
    while (fields.at < fields.end) {
        const char *scope = fields_next(&fields), *origin = fields_next(&fields);
        char *value = xstrdup(fields_next(&fields)), *key = strsep(&value, "\n");
        apply_setting(s, scope, key, value ? value : "true");
        worktree_add_setting_inputs(s->worktree, &origins, origin, key, or_empty(value));
        free(key);
    }
    list_release(&origins);
}

static bool is_in_git_info(const char *path)
{
    return ends_with(path, "/info/exclude") || ends_with(path, "/info/attributes") ||
           ends_with(path, "/info/sparse-checkout");
}

/* A repository can name or link to any file as a rule file, even a private key, and the text goes
 * to the sandbox. So a file outside the repository is copied only if it is world-readable. */
static bool may_be_copied(const struct worktree *worktree, const char *path)
{
    struct stat status;
    char *real = realpath(path, NULL);
    bool is_allowed = !real || path_inside(real, worktree->top) || is_in_git_info(real) ||
                      (stat(real, &status) == 0 && (status.st_mode & S_IROTH));
    free(real);
    return is_allowed;
}

static void add_rules(struct worktree *worktree, struct buf *out, const struct rule_file *file,
                      const char *below, enum rule_syntax syntax)
{
    struct buf text = {0};
    const char *why = NULL;
    if (!file->path)
        return;
    if (!file->is_trusted && !may_be_copied(worktree, file->path))
        why = "it lies outside the repository and is private";
    else if (file_read_at(AT_FDCWD, file->path, O_NONBLOCK, MAX_RULES_BYTES, &text) == 0)
        subfolder_rules_add(out, buf_text(&text), below, syntax, worktree->folds_case);
    else if (errno != ENOENT && errno != ENOTDIR)
        why = errno == EFBIG ? "it is larger than 256 KiB" : "it cannot be read";
    inputs_add_file(worktree->inputs, file->path);
    /* Another process may be allowed to read the file. */
    worktree->inputs->is_unreliable |= why != NULL;
    if (why)
        list_take(&worktree->warnings,
                  xformat("the rules in %s do not apply to new files in the sandbox: %s",
                          file->path, why));
    buf_release(&text);
}

/* Adds the rule files of the folders above the project. They are added from the top down, because a
 * deeper file's rules win. */
static void add_rules_above(struct worktree *worktree, struct buf *out, const char *name,
                            enum rule_syntax syntax)
{
    for (const char *below = worktree->prefix; *below;) {
        struct rule_file file = {.path = xformat("%s/%.*s%s", worktree->top,
                                                 (int)(below - worktree->prefix), worktree->prefix,
                                                 name)};
        add_rules(worktree, out, &file, below, syntax);
        free(file.path);
        below = strchrnul(below, '/');
        below += *below == '/';
    }
}

static void read_rule_files(const struct settings *s, const struct rule_paths *paths)
{
    enum { GLOBAL_EXCLUDE, EXCLUDE, GLOBAL_ATTRIBUTES, ATTRIBUTES, SPARSE, FILES };
    static const char *const names[FILES] = {"global-exclude", "exclude", "global-attributes",
                                             "attributes", "sparse-checkout"};
    struct worktree *worktree = s->worktree;
    const char *prefix = worktree->prefix;
    struct buf texts[FILES] = {{0}};
    add_rules(worktree, &texts[GLOBAL_EXCLUDE], &s->excludes, prefix, RULES_IGNORE);
    add_rules(worktree, &texts[EXCLUDE], &(struct rule_file){(char *)paths->exclude, false}, prefix,
              RULES_IGNORE);
    add_rules_above(worktree, &texts[EXCLUDE], ".gitignore", RULES_IGNORE);
    add_rules(worktree, &texts[GLOBAL_ATTRIBUTES], &s->attributes, prefix, RULES_ATTRIBUTES);
    add_rules_above(worktree, &texts[GLOBAL_ATTRIBUTES], ".gitattributes", RULES_ATTRIBUTES);
    add_rules(worktree, &texts[ATTRIBUTES], &(struct rule_file){(char *)paths->attributes, false},
              prefix, RULES_ATTRIBUTES);
    if (!*prefix && streq(json_string(s->config, "core.sparsecheckout", NULL), "true"))
        add_rules(worktree, &texts[SPARSE], &(struct rule_file){(char *)paths->sparse, false}, "",
                  RULES_IGNORE);
    if (worktree->is_ignored) {
        subfolder_rules_drop_catch_all(&texts[GLOBAL_EXCLUDE]);
        subfolder_rules_drop_catch_all(&texts[EXCLUDE]);
    }
    cJSON *files = json_set(worktree->repository, "files", cJSON_CreateObject());
    for (size_t i = 0; i < FILES; i++) {
        if (texts[i].size)
            json_set_string(files, names[i], texts[i].data);
        buf_release(&texts[i]);
    }
}

int worktree_settings_read(struct worktree *worktree, const struct git *git,
                           const struct rule_paths *paths, char **initial_branch, struct error *err)
{
    struct buf listing = {0};
    struct settings s = {
        .worktree = worktree,
        .config = json_set(worktree->repository, "config", cJSON_CreateObject()),
        .excludes = {path_in_home("XDG_CONFIG_HOME", ".config", "git/ignore"), true},
        .attributes = {path_in_home("XDG_CONFIG_HOME", ".config", "git/attributes"), true}};
    int result = git_run(git, &listing, err, "config", "--list", "--show-scope", "-z",
                         "--show-origin", NULL);
    worktree->inputs->is_unreliable |= result < 0;
    worktree_add_global_inputs(worktree);
    if (result == 0) {
        parse_config(&s, &listing);
        worktree->folds_case = streq(json_string(s.config, "core.ignorecase", NULL), "true");
        read_rule_files(&s, paths);
    }
    *initial_branch = s.initial_branch;
    free(s.excludes.path);
    free(s.attributes.path);
    buf_release(&listing);
    return result;
}
