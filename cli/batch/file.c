#include "cli/batch/file.h"

#include <fnmatch.h>
#include <math.h>

#include "actors/model/request.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"
#include "base/text.h"
#include "cli/batch/keys.h"
#include "cli/client/http/internal.h"
#include "cli/job_flags.h"
#include "config/resolved_agent.h"
#include "store/job/spec.h"

static const char line_schema[] =
    "{\"type\":\"object\",\"properties\":{"
    "\"id\":{\"$ref\":\"#/$defs/id\"},\"instance_id\":{\"$ref\":\"#/$defs/id\"},"
    "\"task\":{\"type\":\"string\"},\"problem_statement\":{\"type\":\"string\"},"
    "\"project\":{\"type\":\"string\"},\"repo\":{\"type\":\"string\"},\"ref\":{\"type\":\"string\"}"
    ","
    "\"base_commit\":{\"type\":\"string\"},\"agent\":{\"type\":\"string\"},\"setup\":{\"type\":"
    "\"string\"},"
    "\"check\":{\"type\":\"string\"},\"image\":{\"type\":\"string\"},"
    "\"env\":{\"type\":\"object\",\"additionalProperties\":{\"type\":\"string\"}}},"
    "\"$defs\":{\"id\":{\"anyOf\":[{\"type\":\"string\"},{\"type\":\"number\",\"minimum\":-9e15,"
    "\"maximum\":9e15}]}}}";

struct reading {
    struct batch_file *file;
    struct context *context;
    const cJSON *me;
    cJSON *schema;
    char *folder;
    struct map ids; /* to the line that has it */
    struct error *err;
    cJSON *preferences; /* for every line */
    struct list ignored_keys;
};

/* An empty string counts as absent, as in a table that was turned into lines. */
static const char *field(const cJSON *item, const char *name, const char *other_name)
{
    const char *text = json_string(item, name, "");
    text = *text || !other_name ? text : json_string(item, other_name, "");
    return *text ? text : NULL;
}

static int read_id(struct reading *r, struct batch_line *line, const cJSON *item)
{
    const cJSON *id = json_get(item, "id") ? json_get(item, "id") : json_get(item, "instance_id");
    if (!id)
        return error_set(r->err, ERR_USAGE, "Give each line an \"id\" of its own.",
                         "\"id\" is missing");
    line->id = cJSON_IsString(id) ? xstrdup(id->valuestring) : json_text(id);
    if (spec_check_id(line->id, r->err) < 0)
        return -1;
    const size_t *earlier = map_get(&r->ids, line->id);
    if (earlier)
        return error_set(r->err, ERR_USAGE, "Give each line an id of its own.",
                         "the id \"%s\" is also on line %zu", line->id, *earlier);
    size_t *number = NEW(size_t);
    *number = line->number;
    map_put(&r->ids, line->id, number);
    return 0;
}

static int read_project(struct reading *r, struct batch_line *line, const cJSON *item)
{
    const char *project = field(item, "project", NULL), *repo = field(item, "repo", NULL);
    /* Beside a "project", a benchmark's own "repo" and "base_commit" only say where it came from.
     */
    const char *ref = field(item, "ref", project ? NULL : "base_commit");
    if (ref)
        json_set_string(line->spec, "ref", ref);
    if (project && repo && !json_get(item, "instance_id"))
        return error_set(r->err, ERR_USAGE, "Keep one of them.",
                         "it has both \"project\" and \"repo\"");
    if (project && http_is_offered(r->me, "projects", project)) {
        json_set_string(line->spec, "named", project);
        return 0;
    }
    if (project)
        return spec_set_project(line->spec, &r->context->config, project, r->folder,
                                &line->clone_url, r->err);
    if (repo)
        spec_set_repository(line->spec, repo, r->folder, &line->clone_url);
    return 0;
}

static int check_project(struct reading *r, const cJSON *spec)
{
    bool is_needed = r->me ? http_needs_project(r->me, spec)
                           : agent_config_needs_workspace(&r->context->config, spec);
    if (json_get(spec, "named") || spec_has_project(spec) || (!is_needed && !json_get(spec, "ref")))
        return 0;
    return error_set(r->err, ERR_USAGE, "Give a \"project\" or a \"repo\".", "it names no project");
}

static int complete_for_server(struct reading *r, struct batch_line *line)
{
    static const char *const refused[] = {"setup", "image", "env"};
    for (size_t i = 0; i < COUNT(refused); i++) {
        const cJSON *value = json_get(line->spec, refused[i]);
        if (cJSON_IsString(value) || cJSON_GetArraySize(value))
            return error_set(r->err, ERR_USAGE,
                             "Set it in the server's config, for a project or a VM.",
                             "\"%s\" cannot be used with a server", refused[i]);
    }
    if (job_flags_add_settings(line->spec, r->context->arguments, r->err) < 0)
        return -1;
    cJSON *params = cJSON_Duplicate(line->spec, true);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "project");
    int result = http_check_submit(r->me, params, r->err);
    cJSON_Delete(params);
    return result;
}

static int spec_complete(cJSON *spec, struct context *context, bool priced, struct error *err)
{
    json_set_bool(spec, "personal", true);
    const char *model = agent_config_choose_model(&context->config, spec, err);
    struct agent_limits limits;
    if (!model || spec_settle(spec, &context->config, model, &limits, err) < 0)
        return -1;
    if (context_add_model(context, model, priced, err) < 0)
        return -1;
    return context_start_models(context, json_string(spec, "agent", NULL), model, err);
}

static int read_spec(struct reading *r, struct batch_line *line, const cJSON *item)
{
    static const char *const settings[] = {"agent", "setup", "check", "image"};
    const char *task = field(item, "task", "problem_statement");
    if (!json_get(item, "task") && !json_get(item, "problem_statement"))
        return error_set(r->err, ERR_USAGE, "Say what is to be done.", "\"task\" is missing");
    if (spec_check_text(task ? task : "", "task", r->err) < 0 ||
        config_check_env(json_get(item, "env"), r->err) < 0)
        return -1;
    line->spec = cJSON_CreateObject();
    json_merge(line->spec, r->preferences);
    json_set_string(line->spec, "task", task);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (field(item, settings[i], NULL))
            json_set_string(line->spec, settings[i], field(item, settings[i], NULL));
    if (json_get(item, "env"))
        json_set(line->spec, "env", cJSON_Duplicate(json_get(item, "env"), true));
    if (read_project(r, line, item) < 0)
        return -1;
    if (r->me)
        return complete_for_server(r, line) < 0 ? -1 : check_project(r, line->spec);
    if (job_flags_add_settings(line->spec, r->context->arguments, r->err) < 0 ||
        check_project(r, line->spec) < 0)
        return -1;
    return spec_complete(line->spec, r->context, flag_text(r->context->arguments, "--usd"), r->err);
}

static bool is_chosen(const struct reading *r, const char *id)
{
    const struct list *globs = flag_list(r->context->arguments, "--only");
    for (size_t i = 0; i < globs->count; i++)
        if (streq(globs->items[i], id) || fnmatch(globs->items[i], id, 0) == 0)
            return true;
    return !globs->count;
}

static int read_item(struct reading *r, const cJSON *item, size_t number)
{
    struct batch_line *line = PUSH(r->file->lines, r->file->count);
    line->number = number;
    if (schema_check(r->schema, item, r->err) == 0 &&
        batch_keys_check(item, json_get(r->schema, "properties"), &r->ignored_keys, r->err) == 0 &&
        read_id(r, line, item) == 0 && read_spec(r, line, item) == 0) {
        line->chosen = is_chosen(r, line->id);
        const cJSON *model =
            config_entry(&r->context->config, "models", json_string(line->spec, "model", ""));
        line->model = xstrdup(json_string(model, "model", r->me ? "" : "replay"));
        line->priced = json_get(model, "price") != NULL;
        return 0;
    }
    error_context(r->err, "line %zu", number);
    return -1;
}

static int read_lines(struct reading *r, const char *at, const char *end)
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

/* Moves to where the array's next item begins, counting lines. `at` is after a [ or a comma. */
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

static int read_array(struct reading *r, const char *text, size_t size)
{
    cJSON *array = json_parse_loose(text, size, 1, r->err);
    const cJSON *item;
    size_t number = 1;
    const char *at = find_item(text, &number) + 1;
    int result = array ? 0 : -1;
    cJSON_ArrayForEach(item, array) {
        at = find_item(at, &number);
        if ((result = read_item(r, item, number)) < 0)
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

int batch_file_read(struct batch_file *file, struct context *context, const cJSON *me,
                    struct error *err)
{
    const char *given = context->arguments->words.items[0];
    char *path = path_absolute(NULL, given);
    struct reading r = {file,
                        context,
                        me,
                        json_parse_text(line_schema),
                        path_parent(path),
                        {0},
                        err,
                        cJSON_CreateObject(),
                        {0}};
    struct buf text = {0};
    int result = job_flags_add_preferences(r.preferences, context->arguments, err);
    if (result == 0)
        result = file_read(path, GIB, &text, err);
    if (result == 0) {
        text_from_saved(&text);
        const char *all = buf_text(&text);
        result = all[strspn(all, " \t\r\n")] == '[' ? read_array(&r, all, text.size)
                                                    : read_lines(&r, all, all + text.size);
        if (result == 0 && !file->count)
            result =
                error_set(err, ERR_USAGE,
                          "Give one JSON object a line, with \"id\", \"task\" and \"project\".",
                          "it has no jobs");
        if (result < 0)
            error_context(err, "%s", given);
    }
    if (result < 0)
        err->kind = ERR_USAGE;
    else
        warn_of_keys(given, &r.ignored_keys);
    list_release(&r.ignored_keys);
    buf_release(&text);
    map_release(&r.ids, free);
    cJSON_Delete(r.schema);
    cJSON_Delete(r.preferences);
    free(r.folder);
    free(path);
    return result;
}

void batch_file_release(struct batch_file *file)
{
    for (size_t i = 0; i < file->count; i++) {
        struct batch_line *line = &file->lines[i];
        char *texts[] = {line->id, line->clone_url, line->status, line->result, line->model};
        for (size_t t = 0; t < COUNT(texts); t++)
            free(texts[t]);
        cJSON_Delete(line->spec);
    }
    free(file->lines);
}
