#include "cli/batch/file.h"

#include <fnmatch.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"
#include "base/text.h"
#include "cli/batch/keys.h"
#include "cli/command.h"
#include "store/job/spec.h"

EMBED(embedded_line_schema, "cli/batch/line_schema.json");

struct reader {
    struct batch_file *file;
    const struct list *only;
    const struct batch_file_extension *extension;
    cJSON *schema;
    struct list ignored_keys;
    struct error *err;
};

/* An empty string counts as absent, as in a table that was turned into lines. */
static const char *field(const cJSON *item, const char *name, const char *other_name)
{
    const char *text = json_string(item, name, "");
    if (!*text && other_name)
        text = json_string(item, other_name, "");
    return *text ? text : NULL;
}

static void index_line(struct batch_file *file, const struct batch_line *line)
{
    size_t *index = NEW(size_t);
    *index = (size_t)(line - file->lines);
    map_put(&file->by_id, line->id, index);
}

struct batch_line *batch_file_add(struct batch_file *file, const char *id, const cJSON *params)
{
    struct batch_line *line = PUSH(file->lines, file->count);
    *line = (struct batch_line){.number = file->count,
                                .id = xstrdup(id),
                                .params = params ? json_text(params) : NULL,
                                .is_chosen = params != NULL,
                                .stage = params ? LINE_TO_SUBMIT : LINE_FINISHED,
                                .status = JOB_QUEUED};
    index_line(file, line);
    return line;
}

static int read_id(struct reader *r, struct batch_line *line, const cJSON *item)
{
    const cJSON *id = json_get(item, json_get(item, "id") ? "id" : "instance_id");
    if (!id)
        return error_set(r->err, ERR_USAGE, "Give each line an \"id\" of its own.",
                         "\"id\" is missing");
    line->id = cJSON_IsString(id) ? xstrdup(id->valuestring) : json_text(id);
    if (spec_check_id(line->id, r->err) < 0)
        return -1;
    const struct batch_line *earlier = batch_file_find(r->file, line->id);
    if (earlier)
        return error_set(r->err, ERR_USAGE, "Give each line an id of its own.",
                         "the id \"%s\" is also on line %zu", line->id, earlier->number);
    index_line(r->file, line);
    return 0;
}

static int read_project(struct reader *r, const cJSON *item, cJSON *params)
{
    const char *project = field(item, "project", NULL), *repo = field(item, "repo", NULL);
    if (project && repo && !json_get(item, "instance_id"))
        return error_set(r->err, ERR_USAGE, "Keep one of them.",
                         "it has both \"project\" and \"repo\"");
    /* Beside a "project", a benchmark's "repo" and "base_commit" only say where it came from. */
    const char *ref = field(item, "ref", project ? NULL : "base_commit");
    if (ref)
        json_set_string(params, "ref", ref);
    if (project)
        json_set_string(params, "project", project);
    else if (repo)
        json_set_string(params, "repo", repo);
    return 0;
}

static int read_params(struct reader *r, struct batch_line *line, const cJSON *item)
{
    static const char *const settings[] = {"agent", "setup", "check", "image"};
    const char *task = field(item, "task", "problem_statement");
    const cJSON *env = json_get(item, "env");
    if (!json_get(item, "task") && !json_get(item, "problem_statement"))
        return error_set(r->err, ERR_USAGE, "Say what is to be done.", "\"task\" is missing");
    if (spec_check_text(task ? task : "", "task", r->err) < 0 || config_check_env(env, r->err) < 0)
        return -1;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "id", line->id);
    json_set_number(params, "line", (double)line->number);
    json_set_string(params, "task", task);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (field(item, settings[i], NULL))
            json_set_string(params, settings[i], field(item, settings[i], NULL));
    if (cJSON_GetArraySize(env))
        json_set(params, "env", cJSON_Duplicate(env, true));
    int result = read_project(r, item, params);
    if (result == 0 && r->extension)
        result = r->extension->take(r->extension->context, item, params, r->err);
    line->params = json_text(params);
    cJSON_Delete(params);
    return result;
}

static bool is_chosen(const struct reader *r, const char *id)
{
    const struct list *globs = r->only;
    for (size_t i = 0; i < globs->count; i++)
        if (streq(globs->items[i], id) || fnmatch(globs->items[i], id, 0) == 0)
            return true;
    return !globs->count;
}

static int read_item(struct reader *r, const cJSON *item, size_t number)
{
    struct batch_line *line = PUSH(r->file->lines, r->file->count);
    line->number = number;
    if (schema_check(r->schema, item, r->err) == 0 &&
        batch_keys_check(item, json_get(r->schema, "properties"), &r->ignored_keys, r->err) == 0 &&
        read_id(r, line, item) == 0 && read_params(r, line, item) == 0) {
        line->is_chosen = is_chosen(r, line->id);
        line->stage = line->is_chosen ? LINE_TO_SUBMIT : LINE_FINISHED;
        line->status = JOB_QUEUED;
        return 0;
    }
    error_context(r->err, "line %zu", number);
    return -1;
}

static int read_lines(struct reader *r, const char *at, const char *end)
{
    int result = 0;
    for (size_t number = 1; result == 0 && at < end; number++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at)), *stop = newline ? newline : end;
        const char *first = at + strspn(at, " \t\r");
        if (first < stop && !starts_with(first, "//")) {
            cJSON *item = json_parse_loose(at, (size_t)(stop - at), number, r->err);
            result = item ? read_item(r, item, number) : -1;
            cJSON_Delete(item);
        }
        at = stop + 1;
    }
    return result;
}

/* The parser does not say on which line an array's item is, so these two walk the text beside it.
 * This one skips the space after a bracket or a comma. */
static const char *find_item(const char *at, size_t *number)
{
    for (; *at && strchr(" \t\r\n", *at); at++)
        *number += *at == '\n';
    return at;
}

static const char *skip_item(const char *at, size_t *number)
{
    bool in_string = false;
    for (int depth = 0; *at && (in_string || depth || *at != ','); at++) {
        *number += *at == '\n';
        if (in_string && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += !!strchr("[{", *at) - !!strchr("]}", *at);
    }
    return at + (*at == ',');
}

static int read_array(struct reader *r, const char *text, size_t size)
{
    cJSON *array = json_parse_loose(text, size, 1, r->err);
    const cJSON *item;
    size_t number = 1;
    const char *at = find_item(text, &number) + 1;
    int result = array ? 0 : -1;
    cJSON_ArrayForEach(item, array) {
        at = find_item(at, &number);
        result = read_item(r, item, number);
        if (result < 0)
            break;
        at = skip_item(at, &number);
    }
    cJSON_Delete(array);
    return result;
}

static void warn_of_keys(const char *file, const struct list *keys)
{
    struct buf names = {0};
    list_join(&names, keys, 30);
    if (keys->count)
        print_text(stderr, "reins: warning: %s: these keys have no effect: %s\n", file, names.data);
    buf_release(&names);
}

static int read_text(struct reader *r, struct buf *text)
{
    text_from_saved(text);
    const char *all = buf_text(text);
    bool is_array = all[strspn(all, " \t\r\n")] == '[';
    int result = is_array ? read_array(r, all, text->size) : read_lines(r, all, all + text->size);
    if (result == 0 && !r->file->count)
        return error_set(r->err, ERR_USAGE,
                         "Give one JSON object a line, with \"id\", \"task\" and \"project\".",
                         "it has no jobs");
    return result;
}

int batch_file_read(struct batch_file *file, const char *path, const struct list *only,
                    const struct batch_file_extension *extension, struct error *err)
{
    char *absolute = path_absolute(NULL, path);
    struct reader r = {.file = file,
                       .only = only,
                       .extension = extension,
                       .schema = json_parse_text(embedded_line_schema),
                       .err = err};
    struct buf text = {0};
    cJSON *more = extension ? json_parse_text(extension->properties) : NULL;
    json_merge(json_get(r.schema, "properties"), more);
    cJSON_Delete(more);
    file->folder = path_parent(absolute);
    int result = file_read(absolute, GIB, &text, err);
    if (result == 0 && read_text(&r, &text) < 0) {
        error_context(err, "%s", path);
        result = -1;
    }
    if (result < 0)
        err->kind = ERR_USAGE;
    else
        warn_of_keys(path, &r.ignored_keys);
    list_release(&r.ignored_keys);
    buf_release(&text);
    cJSON_Delete(r.schema);
    free(absolute);
    return result;
}

struct batch_line *batch_file_find(const struct batch_file *file, const char *id)
{
    const size_t *index = map_get(&file->by_id, id);
    return index ? &file->lines[*index] : NULL;
}

void batch_file_release(struct batch_file *file)
{
    for (size_t i = 0; i < file->count; i++) {
        struct batch_line *line = &file->lines[i];
        char *texts[] = {line->id,     line->params, line->result,
                         line->reason, line->model,  line->trial};
        for (size_t t = 0; t < COUNT(texts); t++)
            free(texts[t]);
    }
    free(file->lines);
    free(file->folder);
    map_release(&file->by_id, free);
}
