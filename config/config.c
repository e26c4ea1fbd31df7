#include "config/config.h"
#include "base/text.h"

#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"
#include "config/validate/platforms.h"

EMBED(embedded_schema, "config/schema.json");
EMBED(embedded_template, "config/examples/template.jsonc");

#define SYSTEM_CONFIG "/etc/reins/config.json"

/* Where paths stand. A star is every member or item. */
static const char *const path_places[] = {"models/*/file",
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
                                          "vms/*/ssh_config",
                                          "server/tls/certificate",
                                          "server/tls/key",
                                          "confine/read/*",
                                          "secrets/*/file",
                                          "hooks/*/secret/file",
                                          "webhooks/*/secret/file",
                                          "tools/*/ca",
                                          "tools/*/sqlite",
                                          "tools/*/env/*/file",
                                          "tools/*/password/file",
                                          "tools/*/passwords/*/file",
                                          "vms/*/ca"};
/* Where a value is a path only if it begins like one. */
static const char *const name_places[] = {"projects/*/repo", "vms/*/engine", "vms/*/engine/0",
                                          "vms/*/transports/*"};
/* The same for the first word of a program. The spawner starts these, with exactly their words. */
static const char *const program_places[] = {"models/*/key/command/0",
                                             "models/*/token/command/0",
                                             "models/*/aws_credentials/command/0",
                                             "git/*/token/command/0",
                                             "models/*/headers/*/command/0",
                                             "vms/*/create/0",
                                             "vms/*/destroy/0",
                                             "vms/*/suspend/0",
                                             "vms/*/resume/0",
                                             "vms/*/list/0",
                                             "secrets/*/command/0",
                                             "hooks/*/secret/command/0",
                                             "webhooks/*/secret/command/0",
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

/* A place's value, what holds it, and what holds that. */
struct found {
    cJSON *value;
    const cJSON *parent, *grandparent;
};

struct finds {
    struct found *items;
    size_t count;
};

/* Its paths and its program are the VM's. */
static bool is_server_on_vm(const cJSON *entry)
{
    return streq(json_string(entry, "kind", ""), "mcp") && json_get(entry, "vm");
}

static void find_place(struct found at, const char *place, struct finds *finds)
{
    if (!*place) {
        *PUSH(finds->items, finds->count) = at;
        return;
    }
    size_t size = strcspn(place, "/");
    cJSON *member;
    cJSON_ArrayForEach(member, at.value) {
        const char *name = member->string ? member->string : member == at.value->child ? "0" : "";
        if (*place == '*' ? !is_server_on_vm(member)
                          : strlen(name) == size && !strncmp(name, place, size))
            find_place((struct found){member, at.value, at.parent},
                       place + size + (place[size] == '/'), finds);
    }
}

/* The caller frees the items. */
static struct finds find_places(const cJSON *root, const char *const *places, size_t count)
{
    struct finds finds = {0};
    for (size_t i = 0; i < count; i++)
        find_place((struct found){.value = (cJSON *)root}, places[i], &finds);
    return finds;
}

static void resolve_paths(struct finds finds, const char *folder, bool only_if_marked)
{
    for (size_t i = 0; i < finds.count; i++)
        make_absolute(finds.items[i].value, folder, only_if_marked);
    free(finds.items);
}

static void list_paths(struct finds finds, struct list *paths)
{
    for (size_t i = 0; i < finds.count; i++)
        if (cJSON_IsString(finds.items[i].value))
            list_add_once(paths, finds.items[i].value->valuestring);
    free(finds.items);
}

void config_paths(const cJSON *root, struct list *paths)
{
    list_paths(find_places(root, path_places, COUNT(path_places)), paths);
}

void config_key_files(const cJSON *root, struct list *paths)
{
    for (const char *const *place = path_places; place < path_places + COUNT(path_places); place++)
        /* Every "file" but a replayed model's is the source of a secret. */
        if (ends_with(*place, "key") ||
            (ends_with(*place, "/file") && !streq(*place, "models/*/file")))
            list_paths(find_places(root, place, 1), paths);
}

void config_each_program(const cJSON *root, program_function *each, void *context)
{
    struct finds finds = find_places(root, program_places, COUNT(program_places));
    for (const struct found *at = finds.items; at && at < finds.items + finds.count; at++)
        if (cJSON_IsArray(at->parent))
            each(context, at->parent, at->grandparent);
        else
            each(context, at->value, at->parent);
    free(finds.items);
}

/* A key written out in place of its source is the likeliest slip, and deserves its own remedy. */
static void explain_plain_secret(struct error *err)
{
    bool is_secret = (starts_with(err->cause, "models.") && strstr(err->cause, ".key: expected")) ||
                     strstr(err->cause, ".token: expected") ||
                     strstr(err->cause, ".aws_credentials: expected");
    if (is_secret)
        error_remedy(err, "Say where the secret is: {\"env\": \"NAME\"}, {\"file\": \"PATH\"} or "
                          "{\"command\": [\"argv\"]}.");
}

/* The working folder may be a project, whose files an interpreter would load. */
static void give_servers_folder(const cJSON *tools, const char *folder)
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
    resolve_paths(find_places(config->root, path_places, COUNT(path_places)), folder, false);
    resolve_paths(find_places(config->root, name_places, COUNT(name_places)), folder, true);
    resolve_paths(find_places(config->root, program_places, COUNT(program_places)), folder, true);
    cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(config->root, "vms"))
        if (streq(json_string(vm, "driver", ""), "qemu"))
            make_absolute(json_get(vm, "image"), folder, false);
    give_servers_folder(json_get(config->root, "tools"), folder);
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
