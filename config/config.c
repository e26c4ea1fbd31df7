#include "config/config.h"

#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"

EMBED(embedded_schema, "config/schema.json");
EMBED(embedded_template, "config/examples/template.jsonc");

#define SYSTEM_CONFIG "/etc/reins/config.json"

/* Where paths stand. A star is every member or item. */
static const char *const path_places[] = {"models/*/file",
                                          "models/*/ca",
                                          "models/*/key/file",
                                          "models/*/headers/*/file",
                                          "vms/*/key",
                                          "vms/*/known_hosts",
                                          "vms/*/mounts/*",
                                          "projects/*/path",
                                          "git/*/ssh_key",
                                          "git/*/token/file",
                                          "vms/*/ssh_config",
                                          "server/tls/*",
                                          "secrets/*/file",
                                          "hooks/*/secret/file",
                                          "webhooks/*/secret/file",
                                          "tools/*/ca",
                                          "tools/*/sqlite",
                                          "tools/*/password/file",
                                          "tools/*/passwords/*/file",
                                          "vms/*/ca"};
/* Where a value is a path only if it begins like one. */
static const char *const program_places[] = {"models/*/key/command/0",
                                             "git/*/token/command/0",
                                             "models/*/headers/*/command/0",
                                             "projects/*/repo",
                                             "vms/*/create/0",
                                             "vms/*/destroy/0",
                                             "vms/*/suspend/0",
                                             "vms/*/resume/0",
                                             "vms/*/list/0",
                                             "vms/*/engine",
                                             "vms/*/engine/0",
                                             "secrets/*/command/0",
                                             "hooks/*/secret/command/0",
                                             "webhooks/*/secret/command/0",
                                             "tools/*/password/command/0",
                                             "tools/*/passwords/*/command/0",
                                             "policy/*/program/0",
                                             "agents/*/policy/*/program/0"};

const char *config_schema_text(void)
{
    return embedded_schema;
}

const char *config_template_text(void)
{
    return embedded_template;
}

char *config_default_path(void)
{
    return path_in_home("XDG_CONFIG_HOME", ".config", "reins/config.json");
}

static void make_absolute(cJSON *value, const char *folder, bool only_if_marked)
{
    if (!cJSON_IsString(value) || (only_if_marked && !strchr(".~", *value->valuestring)))
        return;
    char *path = path_absolute(folder, value->valuestring);
    cJSON_SetValuestring(value, path);
    free(path);
}

static void resolve_paths(cJSON *value, const char *place, const char *folder, bool only_if_marked)
{
    if (!*place) {
        make_absolute(value, folder, only_if_marked);
        return;
    }
    size_t size = strcspn(place, "/");
    cJSON *member;
    cJSON_ArrayForEach(member, value) {
        const char *name = member->string ? member->string : member == value->child ? "0" : "";
        if (*place == '*' || (strlen(name) == size && !strncmp(name, place, size)))
            resolve_paths(member, place + size + (place[size] == '/'), folder, only_if_marked);
    }
}

/* A key written out in place of its source is the likeliest slip, and deserves its own remedy. */
static void explain_plain_secret(struct error *err)
{
    bool is_secret = (starts_with(err->cause, "models.") && strstr(err->cause, ".key: expected")) ||
                     strstr(err->cause, ".token: expected");
    if (is_secret)
        error_remedy(err, "Say where the secret is: {\"env\": \"NAME\"}, {\"file\": \"PATH\"} or "
                          "{\"command\": [\"argv\"]}.");
}

static int parse(struct config *config, struct buf *text, struct error *err)
{
    json_from_utf16(text);
    if (!(config->root = json_parse_loose(buf_text(text), text->size, 1, err)))
        return -1;
    cJSON *schema = json_parse_text(embedded_schema);
    int result = schema_check(schema, config->root, err);
    cJSON_Delete(schema);
    if (result < 0) {
        explain_plain_secret(err);
        return -1;
    }
    char *folder = path_parent(config->path);
    for (size_t i = 0; i < COUNT(path_places); i++)
        resolve_paths(config->root, path_places[i], folder, false);
    for (size_t i = 0; i < COUNT(program_places); i++)
        resolve_paths(config->root, program_places[i], folder, true);
    cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(config->root, "vms"))
        if (same(json_string(vm, "driver", ""), "qemu"))
            make_absolute(json_get(vm, "image"), folder, false);
    free(folder);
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
    if (result == 0 && (result = parse(config, &text, err)) < 0)
        error_context(err, "%s", config->path);
    if (result < 0)
        err->kind = ERR_USAGE;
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
