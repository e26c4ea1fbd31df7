/* `reins check` tries each part of the config, and prints one finding for each. */
#include <stdio.h>
#include <unistd.h>

#include "actors/broker/allowlist.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/mcp/mcp.h"
#include "actors/mcp/tool_list.h"
#include "actors/tools/tool.h"
#include "cli/commands/check/check_confinement.h"
#include "cli/commands/check/check_forge.h"
#include "cli/commands/check/check_model.h"
#include "cli/commands/check/check_programs.h"
#include "cli/commands/check/check_schedule.h"
#include "cli/confine/confinement.h"
#include "cli/fresh_vm.h"
#include "cli/ui/transcript.h"
#include "config/resolved_agent.h"
#include "config/secret_cache.h"
#include "vm/box/box_layout.h"
#include "vm/container_layout.h"
#include "vm/driver.h"

struct checker {
    struct context context;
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

static void show(const struct checker *c, const cJSON *finding)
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
static void add_findings(struct checker *c, cJSON *findings)
{
    for (cJSON *finding; (finding = cJSON_DetachItemFromArray(findings, 0));) {
        json_set_bool(finding, "ok", true);
        cJSON_AddItemToArray(c->findings, finding);
        show(c, finding);
    }
    cJSON_Delete(findings);
}

static void report(void *checker, const char *what, const char *name, const char *detail,
                   bool is_warning, const struct error *err)
{
    struct checker *c = checker;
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

static void add_finding(struct checker *c, const char *what, const char *name, const char *detail,
                        const struct error *err)
{
    report(c, what, name, detail, false, err);
}

static void try_model(struct checker *c, cJSON *model)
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

static void check_models(struct checker *c)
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

static void check_secrets(struct checker *c)
{
    const cJSON *secret;
    cJSON_ArrayForEach(secret, json_get(c->context.config.root, "secrets")) {
        struct error err;
        char *value = secrets_fetch(secret, NULL, &err);
        add_finding(c, "secret", secret->string, "it can be read", value ? NULL : &err);
        free(value);
    }
}

static void describe_driver(const struct checker *c, const cJSON *settings, struct buf *out)
{
    struct vm_spec spec = {.settings = settings, .state = c->context.services.store->folder};
    if (driver_for(settings)->describe)
        driver_for(settings)->describe(&spec, out);
    describe_network(settings, out);
}

/* Takes ownership of `settings`. Setup is left out, because it needs a project. */
static void check_vm(struct checker *c, const char *name, cJSON *settings)
{
    cJSON *params = cJSON_CreateObject();
    struct buf output = {0}, limits = {0};
    struct error err;
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "setup");
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "workdir");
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
    *call = (struct vm_call){
        .timeout_s = 30,
        .script = xstrdup(
            "printf 'bash %s runs on %s' \"$BASH_VERSION\" "
            "\"$(uname -sm 2>/dev/null || echo $MACHTYPE)\"; "
            "command -v git >/dev/null || printf '; it has no git'; "
            "[[ ! -d " BOX_CHANGES " ]] || { [[ -d " BOX_CHANGES "/" BOX_OWN_CHANGES " ]] && "
            "printf '; the workspace is a copy-on-write view' || "
            "printf '; the workspace is a copy, since overlays are off or cannot be mounted'; }; "
            "for f in " BOX_JOB "/" BOX_LIMITS_FILE " " CONTAINER_JOBS "/*/" BOX_LIMITS_FILE
            "; do [[ ! -f $f ]] || printf %s \"$(<\"$f\")\"; done")};
    struct message *reply = fresh_vm_run(&c->context, params, call);
    vm_call_text(&output, call, 1000);
    error_fill(&err, ERR_FAILED, "Check its \"shell_init\".", "a command ended with status %d: %s",
               call->status, buf_text(&output));
    buf_printf(&output, "%s%s", limits.size ? "; " : "", buf_text(&limits));
    const struct error *failure = reply->err;
    if (!failure && call->status)
        failure = &err;
    add_finding(c, "vm", name, buf_text(&output), failure);
    buf_release(&limits);
    buf_release(&output);
    message_free(reply);
}

static void check_vms(struct checker *c)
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

static void check_mcp_server(struct checker *c, const cJSON *entry)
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
static void check_mcp_servers(struct checker *c)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(c->context.config.root, "tools"))
        if (streq(json_string(tool, "kind", ""), "mcp") && !json_get(tool, "vm") &&
            !c->context.signal)
            check_mcp_server(c, tool);
}

static void check_projects(struct checker *c)
{
    const cJSON *project;
    cJSON_ArrayForEach(project, json_get(c->context.config.root, "projects")) {
        const char *path = json_string(project, "path", NULL);
        struct error err;
        if (!path)
            continue;
        bool readable = access(path, R_OK | X_OK) == 0;
        if (!readable)
            error_fill_errno(&err, "cannot open %s", path);
        add_finding(c, "project", project->string, path, readable ? NULL : &err);
    }
}

static void check_schedules(struct checker *c)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(c->context.config.root, "schedules")) {
        struct error err;
        char *next = check_schedule(c->context.services.store, &c->context.config, entry, &err);
        add_finding(c, "schedule", entry->string, next, next ? NULL : &err);
        free(next);
    }
}

/* Runs on a worker, while the main thread only waits. */
static void check_forges_and_hooks(void *checker, const atomic_bool *cancelled)
{
    struct checker *c = checker;
    struct forge_checker forges = {.config = &c->context.config,
                                   .store = c->context.services.store,
                                   .cancelled = cancelled,
                                   .report = report,
                                   .context = c};
    check_forges(&forges);
    check_forge_hooks(&forges);
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct checker c = {.context = {.arguments = arguments}};
    struct context *context = &c.context;
    if (context_load_config(context, NULL, err) < 0 || context_open_store(context, err) < 0 ||
        confinement_enter(context, err) < 0 || context_start(context, err) < 0) {
        context_close(context);
        return -1;
    }
    cJSON *root = cJSON_CreateObject();
    c.findings = json_set(root, "checks", cJSON_CreateArray());
    add_finding(&c, "config", context->config.path ? context->config.path : "(none)",
                context->config.path ? "it is valid" : "the defaults apply", NULL);
    add_finding(&c, "store",
                store_is_shared(context->services.store) ? "PostgreSQL"
                                                         : context->services.store->folder,
                "it opens", NULL);
    add_findings(&c, check_programs(&context->config));
    check_projects(&c);
    check_schedules(&c);
    check_secrets(&c);
    context_run_blocking(context, check_forges_and_hooks, &c);
    check_models(&c);
    check_vms(&c);
    check_mcp_servers(&c);
    add_findings(&c, check_confinement(context));
    json_set_bool(root, "ok", !c.code);
    if (wants_json(arguments))
        print_json(root);
    cJSON_Delete(root);
    int code = context->signal ? EXIT_CANCELLED : c.code;
    context_close(context);
    return code;
}

const struct command check_command = {"check",
                                      "",
                                      "Test the config, each model, VM, forge and MCP server",
                                      0,
                                      0,
                                      NULL,
                                      .run = run,
                                      .scope = WORKS_ON_FILES};
