#include "config/config.h"

#include <pthread.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/key_variables.h"
#include "base/path.h"
#include "base/schema.h"
#include "base/text.h"
#include "config/validate/platforms.h"

EMBED(embedded_schema, "config/schema.json");
EMBED(embedded_template, "config/examples/template.jsonc");

/* The keys whose values are paths. A star matches every member or item. */
static const char *const path_keys[] = {"models/*/file",
                                        "models/*/ca",
                                        "models/*/key/file",
                                        "models/*/token/file",
                                        "models/*/aws_credentials/file",
                                        "models/*/headers/*/file",
                                        "vms/*/key",
                                        "vms/*/known_hosts",
                                        "vms/*/mounts/*",
                                        "projects/*/path",
                                        "git/*/ssh_key",
                                        "git/*/token/file",
                                        "git/*/app/private_key/file",
                                        "vms/*/ssh_config",
                                        "server/tls/certificate",
                                        "server/tls/key",
                                        "server/oidc/client_secret/file",
                                        "confine/read/*",
                                        "secrets/*/file",
                                        "encryption_key/file",
                                        "hooks/*/secret/file",
                                        "webhooks/*/secret/file",
                                        "webhooks/*/slack/file",
                                        "tools/*/ca",
                                        "tools/*/sqlite",
                                        "tools/*/env/*/file",
                                        "tools/*/password/file",
                                        "tools/*/passwords/*/file",
                                        "vms/*/ca"};
/* The keys whose values are paths only if they start with "." or "~". */
static const char *const name_or_path_keys[] = {"projects/*/repo", "projects/*/repos/*/repo",
                                                "vms/*/engine", "vms/*/engine/0",
                                                "vms/*/transports/*"};
/* The first word of each program, which is also a path only if it starts with "." or "~". The
 * spawner allows these programs, with exactly their configured arguments. */
static const char *const program_keys[] = {"models/*/key/command/0",
                                           "models/*/token/command/0",
                                           "models/*/aws_credentials/command/0",
                                           "git/*/token/command/0",
                                           "git/*/app/private_key/command/0",
                                           "models/*/headers/*/command/0",
                                           "vms/*/create/0",
                                           "vms/*/destroy/0",
                                           "vms/*/suspend/0",
                                           "vms/*/resume/0",
                                           "vms/*/list/0",
                                           "secrets/*/command/0",
                                           "encryption_key/command/0",
                                           "server/oidc/client_secret/command/0",
                                           "hooks/*/secret/command/0",
                                           "webhooks/*/secret/command/0",
                                           "webhooks/*/slack/command/0",
                                           "tools/*/command/0",
                                           "tools/*/env/*/command/0",
                                           "tools/*/password/command/0",
                                           "tools/*/passwords/*/command/0",
                                           "policy/*/program/0",
                                           "agents/*/policy/*/program/0"};

const char *config_schema_text(void)
{
    return embedded_schema;
}

static cJSON *parsed_schema;

static void parse_schema(void)
{
    parsed_schema = json_parse_text(embedded_schema);
}

const cJSON *config_schema(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_schema);
    return parsed_schema;
}

const char *config_template_text(void)
{
    return embedded_template;
}

char *config_default_path(void)
{
    return path_in_home("XDG_CONFIG_HOME", ".config", "reins/config.json");
}

static void make_absolute(cJSON *value, const char *folder, bool only_if_explicit)
{
    if (!cJSON_IsString(value) || (only_if_explicit && !strchr(".~", *value->valuestring)))
        return;
    char *path = path_absolute(folder, value->valuestring);
    cJSON_SetValuestring(value, path);
    free(path);
}

/* A value whose key matches a pattern, and the two containers above it. */
struct match {
    cJSON *value;
    const cJSON *parent, *grandparent;
};

struct matches {
    struct match *items;
    size_t count;
};

/* The paths and the program of an MCP server that runs on a VM are not this machine's. */
static bool is_server_on_vm(const cJSON *entry)
{
    return streq(json_string(entry, "kind", ""), "mcp") && json_get(entry, "vm");
}

static void find_matches(struct match at, const char *pattern, struct matches *matches)
{
    if (!*pattern) {
        *PUSH(matches->items, matches->count) = at;
        return;
    }
    size_t size = strcspn(pattern, "/");
    cJSON *member;
    cJSON_ArrayForEach(member, at.value) {
        /* In a pattern, "0" names an array's first item. */
        const char *name = member->string;
        if (!name)
            name = member == at.value->child ? "0" : "";
        bool has_name = strlen(name) == size && !strncmp(name, pattern, size);
        if (*pattern == '*' ? !is_server_on_vm(member) : has_name)
            find_matches((struct match){member, at.value, at.parent},
                         pattern + size + (pattern[size] == '/'), matches);
    }
}

/* The caller frees the items. */
static struct matches find_all(const cJSON *root, const char *const *patterns, size_t count)
{
    struct matches matches = {0};
    for (size_t i = 0; i < count; i++)
        find_matches((struct match){.value = (cJSON *)root}, patterns[i], &matches);
    return matches;
}

static void resolve_paths(struct matches matches, const char *folder, bool only_if_explicit)
{
    for (size_t i = 0; i < matches.count; i++)
        make_absolute(matches.items[i].value, folder, only_if_explicit);
    free(matches.items);
}

static void list_paths(struct matches matches, struct list *paths)
{
    for (size_t i = 0; i < matches.count; i++)
        if (cJSON_IsString(matches.items[i].value))
            list_add_once(paths, matches.items[i].value->valuestring);
    free(matches.items);
}

void config_paths(const cJSON *root, struct list *paths)
{
    list_paths(find_all(root, path_keys, COUNT(path_keys)), paths);
}

void config_key_files(const cJSON *root, struct list *paths)
{
    for (const char *const *pattern = path_keys; pattern < path_keys + COUNT(path_keys); pattern++)
        /* Every "file" but a replayed model's is the source of a secret. */
        if (ends_with(*pattern, "key") ||
            (ends_with(*pattern, "/file") && !streq(*pattern, "models/*/file")))
            list_paths(find_all(root, pattern, 1), paths);
}

void config_each_program(const cJSON *root, program_function *each, void *context)
{
    struct matches matches = find_all(root, program_keys, COUNT(program_keys));
    for (const struct match *at = matches.items; at && at < matches.items + matches.count; at++)
        if (cJSON_IsArray(at->parent))
            each(context, at->parent, at->grandparent);
        else
            each(context, at->value, at->parent);
    free(matches.items);
}

/* Writing a key itself instead of its source is a common mistake, so it gets its own remedy. */
static void explain_plain_secret(struct error *err)
{
    bool is_secret = (starts_with(err->cause, "models.") && strstr(err->cause, ".key: expected")) ||
                     strstr(err->cause, ".token: expected") ||
                     strstr(err->cause, ".private_key: expected") ||
                     strstr(err->cause, ".aws_credentials: expected");
    if (is_secret)
        error_remedy(err, "Say where the secret is: {\"env\": \"NAME\"}, {\"file\": \"PATH\"} or "
                          "{\"command\": [\"argv\"]}.");
}

/* An MCP server runs in the config's folder by default. The working directory may be a project,
 * whose files an interpreter would load. */
static void set_mcp_folders(const cJSON *tools, const char *folder)
{
    cJSON *tool;
    cJSON_ArrayForEach(tool, tools) {
        make_absolute(json_get(tool, "folder"), folder, false);
        if (streq(json_string(tool, "kind", ""), "mcp") && json_get(tool, "command") &&
            !json_get(tool, "vm") && !json_get(tool, "folder"))
            json_set_string(tool, "folder", folder);
    }
}

static int parse(struct config *config, struct buf *text, struct error *err)
{
    text_from_saved(text);
    config->root = json_parse_loose(buf_text(text), text->size, 1, err);
    if (!config->root)
        return -1;
    if (schema_check(config_schema(), config->root, err) < 0) {
        explain_plain_secret(err);
        return -1;
    }
    char *folder = path_parent(config->path);
    resolve_paths(find_all(config->root, path_keys, COUNT(path_keys)), folder, false);
    resolve_paths(find_all(config->root, name_or_path_keys, COUNT(name_or_path_keys)), folder,
                  true);
    resolve_paths(find_all(config->root, program_keys, COUNT(program_keys)), folder, true);
    cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(config->root, "vms"))
        if (streq(json_string(vm, "driver", ""), "qemu"))
            make_absolute(json_get(vm, "image"), folder, false);
    set_mcp_folders(json_get(config->root, "tools"), folder);
    free(folder);
    config_add_bedrock_keys(json_get(config->root, "models"));
    return config_check_rules(config, err);
}

static char *find_file(void)
{
    char *own = config_default_path();
    if (access(own, F_OK) == 0)
        return own;
    free(own);
    return access(SYSTEM_CONFIG, F_OK) == 0 ? xstrdup(SYSTEM_CONFIG) : NULL;
}

int config_load(struct config *config, const char *path, struct error *err)
{
    *config = (struct config){.path = path ? path_absolute(NULL, path) : find_file()};
    if (!config->path) {
        config->root = cJSON_CreateObject();
        return 0;
    }
    struct buf text = {0};
    int result = file_read(config->path, 16 * MIB, &text, err);
    if (result == 0 && parse(config, &text, err) < 0) {
        error_context(err, "%s", config->path);
        result = -1;
    }
    if (result < 0)
        err->kind = ERR_USAGE;
    const cJSON *model;
    cJSON_ArrayForEach(model, json_get(config->root, "models"))
        key_variables_add(json_string(json_get(model, "key"), "env", NULL));
    buf_release(&text);
    return result;
}

void config_release(struct config *config)
{
    cJSON_Delete(config->root);
    free(config->path);
    *config = (struct config){0};
}

const cJSON *config_entry(const struct config *config, const char *section, const char *name)
{
    return name ? json_get(json_get(config->root, section), name) : NULL;
}

int config_unknown(const struct config *config, const char *section, const char *what,
                   const char *name, struct error *err)
{
    struct list known = {0};
    schema_keys(json_get(config->root, section), &known);
    schema_unknown(err, what, name, &known);
    list_release(&known);
    return -1;
}
