/* Environments: what a session's sandbox may reach, and which packages it has. */
#include "actors/service/objects/network.h"
#include "config/network_rules.h"
#include "config/packages.h"
#include "vm/driver.h"

#define MAX_ENVIRONMENTS 10000
#define NO_PACKAGES                                                                                \
    "{\"type\": \"packages\", \"apt\": [], \"cargo\": [], \"gem\": [], \"go\": [], \"npm\": [], "  \
    "\"pip\": []}"
#define NO_HOSTS                                                                                   \
    "{\"type\": \"limited\", \"allow_mcp_servers\": false, \"allow_package_managers\": false, "    \
    "\"allowed_hosts\": []}"

static bool is_limited(const cJSON *networking)
{
    return streq(json_string(networking, "type", ""), "limited");
}

static void merge_given(cJSON *object, const cJSON *given)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, given)
        if (!cJSON_IsNull(member))
            object_copy_given(object, given, member->string);
}

/* What an update leaves out stays as it was. */
static void apply_config(cJSON *config, const cJSON *given)
{
    const cJSON *networking = json_get(given, "networking");
    json_set_string(config, "type", "cloud");
    if (networking && is_limited(networking) != is_limited(json_get(config, "networking")))
        json_set(config, "networking", is_limited(networking) ? json_parse_text(NO_HOSTS) : NULL);
    object_set_default(config, "networking", "{\"type\": \"unrestricted\"}");
    merge_given(json_get(config, "networking"), networking);
    if (json_get(given, "packages"))
        json_set(config, "packages", NULL);
    object_set_default(config, "packages", NO_PACKAGES);
    merge_given(json_get(config, "packages"), json_get(given, "packages"));
}

static int check_networking(const cJSON *vm, const cJSON *networking, struct error *err)
{
    const cJSON *host;
    if (is_limited(networking) && driver_network(vm) == NETWORK_OPENED)
        return error_set(err, ERR_DENIED, "Use unrestricted.",
                         "config.networking: this server's VM has a network of its own, which "
                         "cannot be limited");
    cJSON_ArrayForEach(host, json_get(networking, "allowed_hosts")) {
        if (ceiling_check_host(vm, host->valuestring, err) < 0) {
            error_context(err, "config.networking.allowed_hosts");
            return -1;
        }
    }
    return 0;
}

/* A package manager would take a name that begins with "-" for an option. */
static int check_names(const cJSON *names, struct error *err)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, names) {
        bool is_plain = *name->valuestring != '-';
        for (const char *at = name->valuestring; *at; at++)
            is_plain &= *at >= ' ' && *at <= '~';
        if (!is_plain)
            return error_set(err, ERR_USAGE, "Give no options, and only printable ASCII.",
                             "\"%.100s\" is not a package's name", name->valuestring);
    }
    return 0;
}

static int check_registry(const cJSON *vm, const char *manager, struct error *err)
{
    struct list hosts = {0};
    struct buf names = {0};
    bool is_reached = driver_network(vm) == NETWORK_OPENED;
    packages_list_registries(vm, manager, &hosts);
    for (size_t i = 0; i < hosts.count; i++)
        is_reached |= network_rules_cover(json_get(vm, "network"), hosts.items[i]);
    list_join(&names, &hosts, hosts.count);
    if (!is_reached)
        error_fill(err, ERR_DENIED, "The operator can add it to the VM's \"network\".",
                   "this server does not allow their registry (%s)", names.data);
    list_release(&hosts);
    buf_release(&names);
    return is_reached ? 0 : -1;
}

static int check_manager(const cJSON *vm, const cJSON *networking, const cJSON *names,
                         struct error *err)
{
    bool is_box = driver_for(vm) == &local_driver || json_bool(vm, "box", false);
    if (check_names(names, err) < 0)
        return -1;
    if (is_limited(networking) && !json_bool(networking, "allow_package_managers", false))
        return error_set(err, ERR_USAGE, "Set networking.allow_package_managers.",
                         "the environment does not allow their registry");
    if (is_box && streq(names->string, "apt"))
        return error_set(err, ERR_DENIED,
                         "The operator can install them on the host, or use a container.",
                         "this server's sandbox has read-only system folders");
    return check_registry(vm, names->string, err);
}

static int check_packages(const cJSON *vm, const cJSON *config, struct error *err)
{
    const cJSON *names;
    cJSON_ArrayForEach(names, json_get(config, "packages")) {
        if (names->child && check_manager(vm, json_get(config, "networking"), names, err) < 0) {
            error_context(err, "config.packages.%s", names->string);
            return -1;
        }
    }
    return 0;
}

static int check_config(const struct service_call *call, const cJSON *config, struct error *err)
{
    cJSON *vm = ceiling_vm(call, err);
    bool is_allowed = vm && check_networking(vm, json_get(config, "networking"), err) == 0 &&
                      check_packages(vm, config, err) == 0;
    cJSON_Delete(vm);
    return is_allowed ? 0 : -1;
}

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    cJSON *data = change->object.data;
    const cJSON *config = json_get(call->params, "config");
    if (json_get(call->params, "name"))
        object_copy_given(data, call->params, "name");
    object_copy_given(data, call->params, "description");
    object_set_default(data, "description", "null");
    object_set_default(data, "metadata", "{}");
    object_set_default(data, "config", "{}");
    apply_config(json_get(data, "config"), config);
    json_set_string(data, "scope", "account");
    return config ? check_config(call, json_get(data, "config"), err) : 0;
}

const struct object_kind environment_kind = {.type = "environment",
                                             .id_prefix = "env",
                                             .max_count = MAX_ENVIRONMENTS,
                                             .deleted_type = "environment_deleted",
                                             .prepare = prepare};

int op_delete_environment(struct service_call *call, struct error *err)
{
    json_set_string(call->reply, "environment_id", call->target.id);
    return op_delete_object(call, err);
}

/* A host with no port stands for every port that the VM allows. */
static void set_only_hosts(cJSON *environment, const cJSON *allowed)
{
    struct list hosts = {0};
    struct host_rule rule;
    const cJSON *host;
    cJSON_ArrayForEach(host, allowed) {
        if (!host_rule_parse(host->valuestring, &rule) || rule.port != PORT_WEB)
            list_add(&hosts, host->valuestring);
        else
            list_take(&hosts, xformat(strchr(rule.host, ':') ? "[%s]:*" : "%s:*", rule.host));
    }
    json_set_strings(environment, "only_hosts", &hosts);
    list_release(&hosts);
}

void environment_define(const cJSON *config, cJSON *definition)
{
    const cJSON *networking = json_get(config, "networking");
    cJSON *environment = json_set(definition, "environment", cJSON_CreateObject());
    json_set(environment, "packages", cJSON_Duplicate(json_get(config, "packages"), true));
    if (!is_limited(networking))
        return;
    set_only_hosts(environment, json_get(networking, "allowed_hosts"));
    json_set_bool(environment, "mcp_servers", json_bool(networking, "allow_mcp_servers", false));
    json_set_bool(environment, "package_managers",
                  json_bool(networking, "allow_package_managers", false));
}
