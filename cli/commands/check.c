/* `reins check` tries each part of the config, and prints one finding for each. */
#include <stdio.h>
#include <unistd.h>

#include "actors/broker/allowlist.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/mcp/mcp.h"
#include "actors/mcp/tool_list.h"
#include "actors/tools/tool.h"
#include "actors/vm/eviction.h"
#include "cli/commands/check/check_confinement.h"
#include "cli/commands/check/check_model.h"
#include "cli/commands/check/check_programs.h"
#include "cli/commands/check/check_store.h"
#include "cli/confine/confinement.h"
#include "cli/fresh_vm.h"
#include "cli/ui/transcript.h"
#include "config/resolved_agent.h"
#include "vm/box/box_layout.h"
#include "vm/container_layout.h"
#include "vm/driver.h"

#define STATUS_NO_WORKDIR 97

struct check_run {
    struct context context;
    struct checker checker;
    struct checked_store store;
    cJSON *findings;
    int code;
};

static void add_verdict(struct buf *line, const cJSON *finding)
{
    bool colour = wants_colour(STDOUT_FILENO);
    if (!json_bool(finding, "ok", true))
        transcript_styled(line, colour, "1;31", "FAIL");
    else if (json_bool(finding, "warning", false))
        transcript_styled(line, colour, "33", "warn");
    else
        transcript_styled(line, colour, "32", "ok  ");
}

static void show(const struct check_run *c, const cJSON *finding)
{
    if (wants_json(c->context.arguments))
        return;
    struct buf line = {0};
    add_verdict(&line, finding);
    char *rest = xformat("  %s %s: %s\n", json_string(finding, "what", ""),
                         json_string(finding, "name", ""), json_string(finding, "detail", ""));
    transcript_styled(&line, false, "", rest);
    print_buf(&line);
    fflush(stdout);
    free(rest);
}

/* Takes ownership of `findings`, which may warn but never fail. */
static void add_findings(struct check_run *c, cJSON *findings)
{
    for (cJSON *finding; (finding = cJSON_DetachItemFromArray(findings, 0));) {
        json_set_bool(finding, "ok", true);
        cJSON_AddItemToArray(c->findings, finding);
        show(c, finding);
    }
    cJSON_Delete(findings);
}

static void report(void *run, const char *what, const char *name, const char *detail,
                   bool is_warning, const struct error *err)
{
    struct check_run *c = run;
    cJSON *finding = json_push(c->findings);
    char *problem = err ? error_text(err) : NULL;
    json_set_string(finding, "what", what);
    json_set_string(finding, "name", name);
    json_set_bool(finding, "ok", !err);
    json_set_string(finding, "detail", err ? problem : detail);
    if (is_warning && !err)
        json_set_bool(finding, "warning", true);
    if (err)
        c->code = MAX(c->code, err->kind == ERR_USAGE ? EXIT_USAGE : EXIT_FAILED);
    show(c, finding);
    free(problem);
}

static void add_finding(struct check_run *c, const char *what, const char *name, const char *detail,
                        const struct error *err)
{
    report(c, what, name, detail, false, err);
}

static void try_model(struct check_run *c, cJSON *model)
{
    struct error err;
    cJSON *finding = cJSON_CreateObject();
    json_set_string(finding, "what", "model");
    json_set_string(finding, "name", model->string);
    if (check_model(&c->context, model, finding, &err) < 0) {
        add_finding(c, "model", model->string, NULL, &err);
        cJSON_Delete(finding);
        return;
    }
    cJSON *findings = cJSON_CreateArray();
    cJSON_AddItemToArray(findings, finding);
    add_findings(c, findings);
}

static void check_models(struct check_run *c)
{
    struct config *config = &c->context.config;
    struct error err;
    cJSON *model;
    if (!cJSON_GetArraySize(json_get(config->root, "models")) &&
        !agent_config_choose_model(config, &(struct job_spec){0}, &err))
        add_finding(c, "model", "default", NULL, &err);
    cJSON_ArrayForEach(model, json_get(config->root, "models"))
        if (!c->context.signal)
            try_model(c, model);
}

static void describe_network(const cJSON *settings, struct buf *out)
{
    if (driver_network(settings) == NETWORK_OPENED)
        return;
    buf_puts(out, "; the broker allows ");
    if (!allowlist_describe(settings, "network", out))
        buf_puts(out, "no host");
    size_t before_setup = out->size;
    buf_puts(out, ", and during setup ");
    if (!allowlist_describe(settings, "setup_network", out))
        buf_resize(out, before_setup);
    if (driver_network(settings) == NETWORK_UNENFORCED)
        buf_puts(out, "; this driver cannot stop a command from bypassing the broker, so your "
                      "firewall must");
}

static void describe_driver(const struct check_run *c, const cJSON *settings, struct buf *out)
{
    struct vm_spec spec = {.settings = settings, .state = c->context.services.store->folder};
    if (driver_for(settings)->describe)
        driver_for(settings)->describe(&spec, out);
    describe_network(settings, out);
}

static const char describe_script[] =
    "printf 'bash %s runs on %s' \"$BASH_VERSION\" "
    "\"$(uname -sm 2>/dev/null || echo $MACHTYPE)\"; "
    "command -v git >/dev/null || printf '; it has no git'; "
    "[[ ! -d " BOX_CHANGES " ]] || { [[ -d " BOX_CHANGES "/" BOX_OWN_CHANGES " ]] && "
    "printf '; the workspace is a copy-on-write view' || "
    "printf '; the workspace is a copy, since overlays are off or cannot be mounted (in a '"
    "'container, see docs/image.md)'; }; "
    "for f in " BOX_JOB "/" BOX_LIMITS_FILE " " CONTAINER_JOBS "/*/" BOX_LIMITS_FILE
    "; do [[ ! -f $f ]] || printf %s \"$(<\"$f\")\"; done";

/* Without an image of its own, the VM may have its "workdir" only in a project's image. */
static char *make_script(const cJSON *settings)
{
    struct buf script = {0};
    if (json_get(settings, "workdir") && json_get(settings, "image")) {
        buf_puts(&script, "[[ -d ");
        buf_shell_word(&script, json_string(settings, "workdir", ""));
        buf_printf(&script, " ]] || exit %d; ", STATUS_NO_WORKDIR);
    }
    buf_puts(&script, describe_script);
    return buf_detach(&script);
}

static void explain_status(const struct vm_call *call, const char *output, struct error *err)
{
    if (call->status == STATUS_NO_WORKDIR)
        error_fill(err, ERR_FAILED, "Give a folder that the image has.",
                   "its \"workdir\" does not exist");
    else
        error_fill(err, ERR_FAILED, "Check its \"shell_init\".",
                   "a command ended with status %d: %s", call->status, output);
}

/* Takes ownership of `settings`. Setup is left out, because it needs a project. */
static void check_vm(struct check_run *c, const char *name, cJSON *settings)
{
    cJSON *params = cJSON_CreateObject();
    struct buf output = {0}, limits = {0};
    struct error err;
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "setup");
    json_set(params, "settings", settings);
    /* With a base, even an empty one, the VM mounts its workspace as it would for a job. */
    json_set_string(params, "tree", "none");
    if (fresh_vm_claim(&c->context, params, &err) < 0) {
        add_finding(c, "vm", name, "", &err);
        cJSON_Delete(params);
        return;
    }
    describe_driver(c, settings, &limits);
    struct vm_call *call = NEW(struct vm_call);
    *call = (struct vm_call){.timeout_s = 30, .script = make_script(settings)};
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "workdir");
    struct message *reply = fresh_vm_run(&c->context, params, call);
    vm_call_text(&output, call, 1000);
    explain_status(call, buf_text(&output), &err);
    buf_printf(&output, "%s%s", limits.size ? "; " : "", buf_text(&limits));
    const struct error *failure = reply->err;
    if (!failure && call->status)
        failure = &err;
    add_finding(c, "vm", name, buf_text(&output), failure);
    buf_release(&limits);
    buf_release(&output);
    message_free(reply);
}

static void check_vms(struct check_run *c)
{
    const cJSON *vms = json_get(c->context.config.root, "vms"), *vm, *host;
    if (!cJSON_GetArraySize(vms) && !c->context.signal)
        check_vm(c, "local", cJSON_CreateObject());
    cJSON_ArrayForEach(vm, vms) {
        if (streq(json_string(vm, "driver", ""), "container") && !json_get(vm, "image")) {
            add_finding(c, "vm", vm->string,
                        "not tried: its image must come from the project or the batch's line",
                        NULL);
            continue;
        }
        if (!json_get(vm, "hosts") && !c->context.signal)
            check_vm(c, vm->string, cJSON_Duplicate(vm, true));
        cJSON_ArrayForEach(host, json_get(vm, "hosts")) {
            if (c->context.signal)
                return;
            cJSON *settings = cJSON_Duplicate(vm, true);
            char *name = xformat("%s (%s)", vm->string, host->valuestring);
            json_set(settings, "hosts",
                     cJSON_CreateStringArray((const char *[]){host->valuestring}, 1));
            check_vm(c, name, settings);
            free(name);
        }
    }
}

/* Returns the first VM that takes an image, or NULL. */
static const cJSON *find_image_vm(const struct config *config)
{
    const cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(config->root, "vms"))
        if (driver_for(vm) != &local_driver && driver_for(vm) != &ssh_driver)
            return vm;
    return NULL;
}

static void check_project_images(struct check_run *c)
{
    const cJSON *vm = find_image_vm(&c->context.config), *project;
    struct map tried = {0};
    map_add(&tried, json_string(vm, "image", ""));
    cJSON_ArrayForEach(project, json_get(c->context.config.root, "projects")) {
        const char *image = json_string(project, "image", NULL);
        if (!vm || !image || c->context.signal || !map_add(&tried, image))
            continue;
        cJSON *settings = cJSON_Duplicate(vm, true);
        char *name = xformat("%s (the image of %s)", vm->string, project->string);
        json_set_string(settings, "image", image);
        check_vm(c, name, settings);
        free(name);
    }
    map_release(&tried, NULL);
}

static void check_mcp_server(struct check_run *c, const cJSON *entry)
{
    struct error err;
    cJSON *settings = cJSON_Duplicate(entry, true), *offers = cJSON_CreateArray();
    const cJSON *secret =
        config_entry(&c->context.config, "secrets", json_string(entry, "secret", NULL));
    json_set_string(settings, "name", entry->string);
    json_set(settings, "secret_entry", cJSON_Duplicate(secret, true));
    actor_id client = mcp_spawn(c->context.self, NULL, settings, tool_user_of(NULL));
    struct message *reply = context_ask(&c->context, client, &mcp_ask, NEW(struct mcp_request));
    const struct error *failure = reply->err;
    if (!failure && mcp_tool_list_offer(offers, settings,
                                        ((struct mcp_request *)reply->body)->result, &err) < 0)
        failure = &err;
    char *detail = xformat("tools offered: %d", cJSON_GetArraySize(offers));
    add_finding(c, "mcp", entry->string, detail, failure);
    actor_stop(client);
    message_free(reply);
    cJSON_Delete(settings);
    cJSON_Delete(offers);
    free(detail);
}

/* An MCP server on a VM may need the project and its setup, so only a job can try it. */
static void check_mcp_servers(struct check_run *c)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(c->context.config.root, "tools")) {
        if (!streq(json_string(tool, "kind", ""), "mcp") || c->context.signal)
            continue;
        if (json_get(tool, "vm"))
            add_finding(c, "mcp", tool->string, "not tried: it runs on a job's VM", NULL);
        else
            check_mcp_server(c, tool);
    }
}

/* Runs on a worker, while the main thread only waits. */
static void run_blocking_checks(void *argument, const atomic_bool *cancelled)
{
    static check_function *const checks[] = {
        check_named_programs, check_server, check_sign_on,   check_agents,
        check_projects,       check_groups, check_schedules, check_secrets,
        check_encryption_key, check_tools,  check_webhooks,  check_forges,
        check_forge_hooks,    check_traces};
    struct checker *checker = argument;
    checker->cancelled = cancelled;
    for (size_t i = 0; i < COUNT(checks) && !*cancelled; i++)
        checks[i](checker);
}

/* Only the store knows of a snapshot on another host or in a container engine. */
static void delete_snapshots(void *store, const atomic_bool *cancelled)
{
    eviction_run(store, true, cancelled);
}

static void check_all(struct check_run *c)
{
    struct context *context = &c->context;
    add_findings(c, check_programs(&context->config));
    context_run_blocking(context, run_blocking_checks, &c->checker);
    check_models(c);
    check_vms(c);
    check_project_images(c);
    if (c->store.temporary)
        context_run_blocking(context, delete_snapshots, context->services.store);
    check_mcp_servers(c);
    add_findings(c, check_confinement(context, c->store.folder));
}

static int start(struct check_run *c, struct error *err)
{
    struct context *context = &c->context;
    if (context_load_config(context, NULL, err) < 0)
        return -1;
    add_finding(c, "config", or_default(context->config.path, "(none)"),
                context->config.path ? "it is valid" : "the defaults apply", NULL);
    if (check_store_open(&c->store, context, &c->checker, err) < 0 ||
        confinement_enter(context, err) < 0)
        return -1;
    return context_start(context, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    cJSON *root = cJSON_CreateObject();
    struct check_run c = {.context = {.arguments = arguments},
                          .findings = json_set(root, "checks", cJSON_CreateArray())};
    c.checker = (struct checker){.config = &c.context.config, .report = report, .context = &c};
    int code = start(&c, err);
    if (code == 0) {
        check_all(&c);
        json_set_bool(root, "ok", !c.code);
        if (wants_json(arguments))
            print_json(root);
        code = c.context.signal ? EXIT_CANCELLED : c.code;
    }
    cJSON_Delete(root);
    context_close(&c.context);
    check_store_release(&c.store);
    return code;
}

const struct command check_command = {"check",
                                      "",
                                      "Try everything that the config names",
                                      0,
                                      0,
                                      NULL,
                                      .run = run,
                                      .scope = WORKS_ON_FILES};
