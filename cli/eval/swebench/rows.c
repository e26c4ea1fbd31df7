#include "cli/eval/swebench/rows.h"

#include "base/embed.h"
#include "base/schema.h"
#include "cli/client/client.h"
#include "cli/eval/swebench/package.h"

#define FOLDER ".reins-swebench"
#define WORKDIR "/testbed"
#define DEFAULT_TIMEOUT_S 1800 /* the official harness's */
#define MARGIN_S 300

/* The environment of the tests may have a much older Python than the one that conda itself uses. */
#define FIND_PYTHON                                                                                \
    "for python in /opt/miniconda3/bin/python3 /usr/bin/python3 python3 python ''; do\n"           \
    "  [ \"$python\" ] || { echo 'it has no Python 3.8 or later.'; exit 127; }\n"                  \
    "  $python -IS -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null && break\n"    \
    "done\n"                                                                                       \
    "command -v git >/dev/null || { echo 'it has no git.'; exit 127; }\n"
#define ACTIVATE "[ ! -d /opt/miniconda3/envs/testbed ] || . /opt/miniconda3/bin/activate testbed"

EMBED(embedded_swebench_row_schema, "cli/eval/swebench/row_schema.json");

static void remove_key(cJSON *object, const char *key)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}

/* A table has null or "" for what a row lacks, and JSON text for its lists. */
static cJSON *pick_fields(const cJSON *row)
{
    static const char *const texts[] = {"instance_id", "repo",       "base_commit",   "version",
                                        "patch",       "test_patch", "eval_script",   "log_parser",
                                        "eval_type",   "test_cmd",   "test_timeout_s"};
    static const char *const nested[] = {"FAIL_TO_PASS", "PASS_TO_PASS", "image_assets"};
    cJSON *fields = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(texts); i++)
        if (json_get(row, texts[i]) && *json_string(row, texts[i], "not text"))
            json_set(fields, texts[i], cJSON_Duplicate(json_get(row, texts[i]), true));
    for (size_t i = 0; i < COUNT(nested); i++) {
        cJSON *parsed = json_parse_text(json_string(row, nested[i], ""));
        if (json_get(row, nested[i]) && *json_string(row, nested[i], "not text"))
            json_set(fields, nested[i],
                     parsed ? parsed : cJSON_Duplicate(json_get(row, nested[i]), true));
    }
    return fields;
}

static int check_fields(const cJSON *fields, struct error *err)
{
    const cJSON *assets = json_get(fields, "image_assets");
    cJSON *schema = json_parse_text(embedded_swebench_row_schema);
    int result = schema_check(schema, fields, err);
    cJSON_Delete(schema);
    if (result < 0) {
        error_remedy(err,
                     "A line with \"instance_id\" and no \"grade\" is a SWE-bench row, whose "
                     "FAIL_TO_PASS and PASS_TO_PASS are lists of tests, or JSON text of lists.");
        return -1;
    }
    if (!json_get(fields, "FAIL_TO_PASS")->child && !json_get(fields, "PASS_TO_PASS")->child)
        return error_set(err, ERR_USAGE, "Name the tests that must pass.",
                         "FAIL_TO_PASS and PASS_TO_PASS are both empty");
    if (!json_get(fields, "eval_script") && !json_get(fields, "test_patch"))
        return error_set(err, ERR_USAGE, "Export all the columns of the data set.",
                         "it has neither \"eval_script\" nor \"test_patch\"");
    if (cJSON_GetArraySize(json_get(assets, "patch")) +
        cJSON_GetArraySize(json_get(assets, "test_patch")))
        return error_set(
            err, ERR_USAGE, "Take the row out.",
            "its patches need downloads from \"image_assets\", which is not supported");
    return 0;
}

static int settle_parser(const cJSON *package, cJSON *fields, struct error *err)
{
    const char *repo = json_string(fields, "repo", "");
    const char *usual = json_string(json_get(package, "repos"), repo, NULL);
    const char *parser = json_string(fields, "log_parser", usual);
    struct list known = {0};
    if (!parser)
        return error_set(err, ERR_USAGE,
                         "Add \"log_parser\", such as \"parse_log_pytest\", or export the current "
                         "version of the data set.",
                         "swebench knows no log parser for the repo \"%.100s\"", repo);
    json_strings(json_get(package, "parsers"), &known);
    int result = list_has(&known, parser) ? 0 : schema_unknown(err, "log_parser", parser, &known);
    if (!json_get(fields, "log_parser"))
        json_set_string(fields, "log_parser", parser);
    list_release(&known);
    return result;
}

static void add_solution(cJSON *trial, const char *patch)
{
    cJSON *step = json_set(trial, "solution", cJSON_CreateObject());
    char *text = xformat("%s%s", patch, ends_with(patch, "\n") ? "" : "\n");
    json_set_string(json_set(step, "texts", cJSON_CreateObject()), EVAL_PATCH_FILE, text);
    eval_step_apply_patch(step);
    free(text);
}

static void add_grader(const struct swebench_rows *rows, cJSON *trial, cJSON *fields)
{
    cJSON *step = json_set(trial, "grade", cJSON_CreateObject());
    cJSON *texts = json_set(step, "texts", cJSON_CreateObject());
    double timeout_s = json_number(fields, "test_timeout_s", DEFAULT_TIMEOUT_S);
    remove_key(fields, "patch");
    json_set_number(fields, "test_timeout_s", timeout_s);
    json_set_bool(fields, "is_nop", flag_text(rows->client->arguments, "--nop"));
    char *text = json_text(fields);
    json_set_string(texts, FOLDER "/row.json", text);
    json_set(texts, FOLDER "/modules.json", cJSON_CreateStringReference(rows->modules));
    json_set(texts, FOLDER "/grader.py", cJSON_CreateStringReference(swebench_grader_source));
    json_set_string(step, "needs", FIND_PYTHON);
    json_set_string(step, "run", FIND_PYTHON "$python -IS -X utf8 " FOLDER "/grader.py " FOLDER);
    json_set_number(step, "timeout_s", timeout_s + MARGIN_S);
    json_set_bool(step, "needs_reward", true);
    json_set_bool(step, "compares_with_base", true);
    free(text);
}

/* The image has the project, so nothing is cloned. */
static void run_in_image(cJSON *task)
{
    cJSON *params = json_get(task, "params");
    cJSON *sandbox = json_set(json_get(task, "trial"), "sandbox", cJSON_CreateObject());
    json_set_string(sandbox, "image", json_string(params, "image", ""));
    json_set_bool(sandbox, "is_project", true);
    json_set_string(sandbox, "workdir", WORKDIR);
    json_set_string(sandbox, "shell_init", ACTIVATE);
    remove_key(params, "repo");
    remove_key(params, "ref");
}

static int choose_vm(struct swebench_rows *rows, cJSON *task, struct error *err)
{
    struct context *context = &rows->client->context;
    cJSON *params = json_get(task, "params");
    const char *name = flag_text(rows->client->arguments, "--vm");
    bool uses_image = !json_get(params, "setup");
    if (!json_get(params, "image"))
        return 0;
    if (name && !rows->client->server) {
        if (context_load_config(context, NULL, err) < 0)
            return -1;
        const cJSON *vm = config_entry(&context->config, "vms", name);
        uses_image = streq(json_string(vm, "driver", ""), "container");
    }
    if (uses_image && !json_get(params, "project"))
        run_in_image(task);
    else
        rows->unused_images++;
    remove_key(params, "image");
    return 0;
}

/* The first task holds the sources for all of them. */
static int find_package(struct swebench_rows *rows, cJSON *task, struct error *err)
{
    if (rows->package)
        return 0;
    rows->package = swebench_package_find(err);
    if (!rows->package)
        return -1;
    char *text = json_text(json_get(rows->package, "modules"));
    rows->modules = json_set(task, "swebench_modules", cJSON_CreateString(text))->valuestring;
    free(text);
    return 0;
}

int swebench_rows_take(struct swebench_rows *rows, cJSON *task, const cJSON *row, struct error *err)
{
    cJSON *fields = pick_fields(row), *trial = json_get(task, "trial");
    bool is_good = check_fields(fields, err) == 0 && find_package(rows, task, err) == 0 &&
                   settle_parser(rows->package, fields, err) == 0 &&
                   choose_vm(rows, task, err) == 0;
    if (is_good) {
        json_set_string(task, "instance_id",
                        json_string(row, "instance_id", json_string(task, "id", "")));
        if (json_get(fields, "patch"))
            add_solution(trial, json_string(fields, "patch", ""));
        add_grader(rows, trial, fields);
    }
    cJSON_Delete(fields);
    return is_good ? 0 : -1;
}

void swebench_rows_finish(struct swebench_rows *rows, bool were_read)
{
    if (were_read && rows->unused_images)
        print_text(stderr,
                   "reins: warning: the \"image\" of %zu row%s is not used, so the VM or its setup "
                   "must provide what the tests need\n",
                   rows->unused_images, rows->unused_images == 1 ? "" : "s");
    cJSON_Delete(rows->package);
}
