#include "cli/eval/harbor/task_toml.h"

#include <math.h>
#include <strings.h>

#include "base/schema.h"
#include "cli/eval/harbor/toml.h"

#define MAX_SECONDS 86400

enum kind { ANYTHING, TABLE, TEXT, TEXTS, VARIABLES, FLAG, SECONDS, AMOUNT, USER, UNSUPPORTED };

struct key {
    const char *table, *name;
    enum kind kind;
    const char *feature; /* of an UNSUPPORTED one, which may still be empty or 0 */
};

static const struct key keys[] = {
    {"", "version", ANYTHING, NULL},
    {"", "schema_version", ANYTHING, NULL},
    {"", "source", ANYTHING, NULL},
    {"", "task", ANYTHING, NULL},
    {"", "metadata", ANYTHING, NULL},
    {"", "artifacts", ANYTHING, NULL},
    {"", "agent", TABLE, NULL},
    {"", "verifier", TABLE, NULL},
    {"", "environment", TABLE, NULL},
    {"", "solution", TABLE, NULL},
    {"", "steps", UNSUPPORTED, "multi-step tasks"},
    {"", "multi_step_reward_strategy", UNSUPPORTED, "multi-step tasks"},
    {"agent", "timeout_sec", SECONDS, NULL},
    {"agent", "user", USER, NULL},
    {"agent", "network_mode", TEXT, NULL},
    {"agent", "allowed_hosts", TEXTS, NULL},
    {"verifier", "timeout_sec", SECONDS, NULL},
    {"verifier", "user", USER, NULL},
    {"verifier", "env", VARIABLES, NULL},
    {"verifier", "network_mode", TEXT, NULL},
    {"verifier", "allowed_hosts", TEXTS, NULL},
    {"verifier", "environment_mode", TEXT, NULL},
    {"verifier", "environment", UNSUPPORTED, "separate verifier environments"},
    {"verifier", "collect", UNSUPPORTED, "collect hooks"},
    {"solution", "env", VARIABLES, NULL},
    {"environment", "build_timeout_sec", SECONDS, NULL},
    {"environment", "docker_image", TEXT, NULL},
    {"environment", "os", TEXT, NULL},
    {"environment", "cpus", AMOUNT, NULL},
    {"environment", "memory_mb", AMOUNT, NULL},
    {"environment", "memory", TEXT, NULL},
    {"environment", "storage_mb", AMOUNT, NULL},
    {"environment", "storage", TEXT, NULL},
    {"environment", "env", VARIABLES, NULL},
    {"environment", "workdir", TEXT, NULL},
    {"environment", "network_mode", TEXT, NULL},
    {"environment", "allowed_hosts", TEXTS, NULL},
    {"environment", "allow_internet", FLAG, NULL},
    {"environment", "gpus", UNSUPPORTED, "GPUs"},
    {"environment", "gpu_types", UNSUPPORTED, "GPUs"},
    {"environment", "tpu", UNSUPPORTED, "TPUs"},
    {"environment", "mcp_servers", UNSUPPORTED, "MCP servers"},
    {"environment", "skills_dir", UNSUPPORTED, "skills from the image"},
    {"environment", "healthcheck", UNSUPPORTED, "health checks"},
};

int task_toml_blame(const struct harbor_task *task, const cJSON *value, struct error *err)
{
    if (value->string)
        error_context(err, "%.100s", value->string);
    return task_file_blame(task, "task.toml", toml_line(value), err);
}

static bool has_only_texts(const cJSON *value)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, value)
        if (!cJSON_IsString(item))
            return false;
    return true;
}

/* Harbor also takes a number in quotes. */
static bool is_positive(cJSON *value, double max)
{
    char *end;
    if (cJSON_IsString(value)) {
        value->valuedouble = strtod(value->valuestring, &end);
        if (*end)
            return false;
        string_set(&value->valuestring, NULL);
        value->type = cJSON_Number;
    }
    return cJSON_IsNumber(value) && value->valuedouble > 0 && value->valuedouble <= max;
}

static bool is_user(const cJSON *value)
{
    double id = value->valuedouble;
    if (cJSON_IsString(value))
        return *value->valuestring;
    return cJSON_IsNumber(value) && id >= 0 && id < UINT32_MAX && id == floor(id);
}

/* Returns what the value should have been, or NULL if it is that. */
static const char *find_fault(cJSON *value, enum kind kind)
{
    switch (kind) {
    case TABLE:
        return cJSON_IsObject(value) ? NULL : "a table";
    case TEXT:
        return cJSON_IsString(value) ? NULL : "a string";
    case TEXTS:
        return cJSON_IsArray(value) && has_only_texts(value) ? NULL : "a list of strings";
    case VARIABLES:
        return cJSON_IsObject(value) && has_only_texts(value) ? NULL : "a table of strings";
    case FLAG:
        return cJSON_IsBool(value) ? NULL : "true or false";
    case SECONDS:
        return is_positive(value, MAX_SECONDS) ? NULL : "a number above 0 and at most 86,400";
    case AMOUNT:
        return is_positive(value, 1e8) ? NULL : "a number above 0 and at most 100,000,000";
    case USER:
        return is_user(value) ? NULL : "a user's name or id";
    case ANYTHING:
    case UNSUPPORTED:
        break;
    }
    return NULL;
}

static bool is_empty(const cJSON *value)
{
    return (cJSON_IsArray(value) && !value->child) ||
           (cJSON_IsNumber(value) && value->valuedouble == 0);
}

static int refuse(const char *feature, struct error *err)
{
    return error_set(err, ERR_USAGE, NULL, "%s are not supported", feature);
}

static const struct key *find_key(const char *table, const char *name, struct error *err)
{
    struct list known = {0};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (streq(keys[i].table, table) && streq(keys[i].name, name))
            return &keys[i];
    for (size_t i = 0; i < COUNT(keys); i++)
        if (streq(keys[i].table, table))
            list_add(&known, keys[i].name);
    schema_unknown(err, "key", name, &known);
    list_release(&known);
    return NULL;
}

static int check_choice(const cJSON *value, struct error *err)
{
    const char *text = or_empty(cJSON_GetStringValue(value));
    if (streq(value->string, "os") && !strcasecmp(text, "windows"))
        return refuse("Windows containers", err);
    if (streq(value->string, "os") && strcasecmp(text, "linux") != 0)
        return error_set(err, ERR_USAGE, NULL, "expected \"linux\"");
    if (streq(value->string, "environment_mode") && streq(text, "separate"))
        return refuse("separate verifier environments", err);
    if (streq(value->string, "environment_mode") && !streq(text, "shared"))
        return error_set(err, ERR_USAGE, NULL, "expected \"shared\"");
    return 0;
}

static int check_value(const struct key *key, cJSON *value, struct error *err)
{
    const char *expected = find_fault(value, key->kind);
    if (expected)
        return error_set(err, ERR_USAGE, NULL, "expected %s", expected);
    if (key->kind == UNSUPPORTED && !is_empty(value))
        return refuse(key->feature, err);
    return check_choice(value, err);
}

static int check_table(const struct harbor_task *task, const char *name, const cJSON *table,
                       struct error *err)
{
    cJSON *value;
    cJSON_ArrayForEach(value, table) {
        const struct key *key = find_key(name, value->string, err);
        if (!key)
            return task_file_blame(task, "task.toml", toml_line(value), err);
        if (check_value(key, value, err) < 0)
            return task_toml_blame(task, value, err);
        if (key->kind == TABLE && check_table(task, key->name, value, err) < 0)
            return -1;
    }
    return 0;
}

/* toml++ limits how deep values nest, but it recurses once for each part of a dotted key. */
static int find_too_many_dots(const char *text)
{
    int line = 1, dots = 0;
    for (; *text; text++) {
        line += *text == '\n';
        dots = *text == '\n' ? 0 : dots + (*text == '.');
        if (dots > 5000)
            return line;
    }
    return 0;
}

static int parse(struct harbor_task *task, const struct buf *text, struct error *err)
{
    struct toml_error fault = {.line = find_too_many_dots(buf_text(text)),
                               .text = "more than 5,000 dots in one line"};
    if (!fault.line)
        task->toml = toml_parse(buf_text(text), text->size, &fault);
    if (task->toml)
        return 0;
    error_fill(err, ERR_USAGE, NULL, "%s", fault.text);
    return task_file_blame(task, "task.toml", fault.line, err);
}

int task_toml_read(struct harbor_task *task, struct error *err)
{
    struct buf text = {0};
    bool is_parsed =
        task_file_read(task, "task.toml", &text, err) >= 0 && parse(task, &text, err) == 0;
    buf_release(&text);
    return is_parsed ? check_table(task, "", task->toml, err) : -1;
}
