#include "overlay/git/rules.h"

#include "base/path.h"
#include "base/text.h"
#include "overlay/project_files.h"

#define MACRO "[attr]"
#define FILTER "filter="

static const char *read_text(struct git_rules *rules, const char *folder, const char *name,
                             struct error *err)
{
    char *path = path_join(folder, name);
    const struct entry *file = view_find(&rules->view, path);
    const char *text = file && file->mode != MODE_LINK ? map_get(&rules->texts, path) : "";
    struct buf content = {0};
    if (!text && rules->blobs->get(rules->blobs, &file->hash, &content, err) == 0) {
        text_from_saved(&content);
        map_put(&rules->texts, path, buf_detach(&content));
        text = map_get(&rules->texts, path);
    }
    buf_release(&content);
    free(path);
    return text;
}

/* Parses the pattern at the start of a .gitattributes line, which may be quoted with C escapes.
 * Returns the rest of the line. */
static const char *read_pattern(const char *at, struct buf *pattern)
{
    if (*at != '"') {
        buf_add(pattern, at, strcspn(at, " \t\r"));
        return at + pattern->size;
    }
    for (at++; *at && *at != '"'; at++) {
        bool is_escape = *at == '\\' && at[1];
        at += is_escape;
        if (is_escape && strspn(at, "01234567") >= 3) {
            buf_putc(pattern, (at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0'));
            at += 2;
        } else {
            buf_putc(pattern, is_escape && *at == 't' ? '\t' : *at);
        }
    }
    return at + (*at == '"');
}

/* Returns the filter that a list of attributes sets, "" if they unset it, or NULL if they do not
 * mention it. */
static char *find_filter(const struct git_rules *rules, const char *at)
{
    char *filter = NULL;
    for (at += strspn(at, " \t\r"); *at; at += strspn(at, " \t\r")) {
        char *word = xmemdup(at, strcspn(at, " \t\r"));
        if (starts_with(word, FILTER))
            string_set(&filter, word + strlen(FILTER));
        else if (streq(word + (*word == '-' || *word == '!'), "filter"))
            string_set(&filter, "");
        else if (map_get(&rules->macros, word))
            string_set(&filter, map_get(&rules->macros, word));
        at += strlen(word);
        free(word);
    }
    return filter;
}

static void add_attribute_line(struct git_rules *rules, const char *folder, const char *line)
{
    struct buf pattern = {0};
    char *filter = find_filter(rules, read_pattern(line, &pattern));
    if (filter && starts_with(buf_text(&pattern), MACRO)) {
        free(map_put(&rules->macros, pattern.data + strlen(MACRO), xstrdup(filter)));
    } else if (filter && *line != '#' && *line != '!') {
        ignore_add(&rules->filtered, folder, buf_text(&pattern));
        while (rules->filters.count < rules->filtered.count)
            list_add(&rules->filters, filter);
    }
    buf_release(&pattern);
    free(filter);
}

static void add_attributes(struct git_rules *rules, const char *folder, const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, '\n');
    for (size_t i = 0; i < lines.count; i++)
        add_attribute_line(rules, folder, lines.items[i] + strspn(lines.items[i], " \t"));
    list_release(&lines);
}

static const cJSON *innermost_repository(const struct git_rules *rules)
{
    const cJSON *repository, *found = NULL;
    cJSON_ArrayForEach(repository, rules->repositories) {
        const char *top = json_string(repository, "path", "");
        if (path_inside(rules->folder, top) &&
            strlen(top) >= strlen(json_string(found, "path", "")))
            found = repository;
    }
    return found;
}

/* Reads the rule files in git's order of precedence, lowest first. */
static int read_rules(struct git_rules *rules, struct error *err)
{
    const cJSON *repository = innermost_repository(rules), *files = json_get(repository, "files");
    const char *top = json_string(repository, "path", "");
    struct list folders = {0};
    int result = 0;
    rules->ignored.folds_case =
        streq(json_string(json_get(repository, "config"), "core.ignorecase", NULL), "true");
    rules->filtered.folds_case = rules->ignored.folds_case;
    ignore_add(&rules->ignored, top, json_string(files, "global-exclude", ""));
    ignore_add(&rules->ignored, top, json_string(files, "exclude", ""));
    add_attributes(rules, top, json_string(files, "global-attributes", ""));
    project_folders_down_to(rules->folder, &folders);
    for (size_t i = 0; result == 0 && i < folders.count; i++) {
        const char *folder = folders.items[i];
        if (!path_inside(folder, top))
            continue;
        const char *ignored = read_text(rules, folder, ".gitignore", err);
        const char *attributes = read_text(rules, folder, ".gitattributes", err);
        result = ignored && attributes ? 0 : -1;
        ignore_add(&rules->ignored, folder, ignored ? ignored : "");
        add_attributes(rules, folder, attributes ? attributes : "");
    }
    add_attributes(rules, top, json_string(files, "attributes", ""));
    list_release(&folders);
    return result;
}

static void clear_folder_rules(struct git_rules *rules)
{
    string_set(&rules->folder, NULL);
    ignore_release(&rules->ignored);
    ignore_release(&rules->filtered);
    list_release(&rules->filters);
    map_release(&rules->macros, free);
}

int git_rules_seek(struct git_rules *rules, const char *path, struct error *err)
{
    char *folder = path_parent(path);
    if (streq(folder, rules->folder)) {
        free(folder);
        return 0;
    }
    clear_folder_rules(rules);
    rules->folder = folder;
    return read_rules(rules, err);
}

bool git_rules_ignore(const struct git_rules *rules, const char *path)
{
    return ignore_covers(&rules->ignored, path);
}

const char *git_rules_filter(const struct git_rules *rules, const char *path)
{
    for (size_t i = rules->filtered.count; i--;) {
        struct ignore one = {&rules->filtered.rules[i], 1, rules->filtered.folds_case};
        if (ignore_matches(&one, path, false))
            return *rules->filters.items[i] ? rules->filters.items[i] : NULL;
    }
    return NULL;
}

void git_rules_release(struct git_rules *rules)
{
    clear_folder_rules(rules);
    map_release(&rules->texts, free);
}

bool git_filter_encrypts(const char *name)
{
    static const char *const parts[] = {"crypt", "secret", "sops",    "gpg",      "pgp",
                                        "vault", "cipher", "openssl", "strongbox"};
    for (size_t i = 0; name && i < COUNT(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    return streq(name, "age") || streq(name, "enc") || (name && ends_with(name, "-age"));
}
