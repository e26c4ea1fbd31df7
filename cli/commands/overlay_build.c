#include <stdio.h>

#include "actors/job/project/known_secrets.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/service/job_spec.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wildcard.h"
#include "cli/changes/destination.h"
#include "cli/confine/confinement.h"
#include "cli/fresh_vm.h"
#include "cli/job_flags.h"
#include "config/resolved_agent.h"
#include "overlay/apply.h"
#include "overlay/blob_writer.h"
#include "overlay/merge.h"
#include "overlay/overlay_set.h"
#include "store/job/spec.h"

struct build {
    struct context context;
    struct base_work base;
    struct agent_config agent;
    struct overlay_set set;
    char *out;
};

static int check_usage(const struct arguments *arguments, struct error *err)
{
    if (arguments->before_dashes == arguments->words.count || !arguments->before_dashes)
        return error_set(err, ERR_USAGE,
                         "For example: reins overlay build overlay.zip -- make test",
                         "the overlays go before --, and the command after it");
    if (flag_text(arguments, "--keep") && !flag_text(arguments, "--out"))
        return error_set(err, ERR_USAGE, "Say where the files go.", "--keep needs --out DIR");
    return 0;
}

static int set_project(struct build *b, struct job_spec *spec, struct error *err)
{
    const struct arguments *arguments = b->context.arguments;
    if (overlay_set_read(&b->set, arguments->words.items, arguments->before_dashes, err) < 0)
        return -1;
    char *folder =
        destination_of_job(arguments, &(struct job_origin){.prefix = b->set.prefix}, err);
    int result = folder ? spec_set_folder(spec, folder, NULL, err) : -1;
    char *here = flag_text(arguments, "-C") ? NULL : realpath(".", NULL);
    if (result == 0 && !flag_text(arguments, "-C"))
        result = spec_refuse_home(spec, err);
    if (result == 0 && here)
        string_set(&spec->start, path_inside(here, folder));
    free(here);
    free(folder);
    return result;
}

static int set_settings(struct job_spec *spec, const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    int result = job_flags_add_settings(params, arguments, err);
    string_set(&spec->agent, json_string(params, "agent", NULL));
    job_spec_set_operator_settings(spec, params);
    cJSON_Delete(params);
    return result;
}

static int prepare(struct build *b, struct error *err)
{
    struct context *context = &b->context;
    const struct arguments *arguments = context->arguments;
    const char *out = flag_text(arguments, "--out");
    struct job_spec *spec = &b->base.spec;
    if (check_usage(arguments, err) < 0 || context_load_config(context, NULL, err) < 0 ||
        set_settings(spec, arguments, err) < 0 || set_project(b, spec, err) < 0 ||
        job_spec_add_include(spec, flag_list(arguments, "--include"), err) < 0)
        return -1;
    if (agent_config_resolve(&b->agent, &context->config, spec, err) < 0)
        return -1;
    b->out = out ? job_flags_make_out(out, err) : NULL;
    if ((out && !b->out) || context_open_store(context, err) < 0)
        return -1;
    confinement_add_spec(context, spec);
    /* This comes first, because on PostgreSQL holding the blobs starts a thread. */
    if (confinement_enter(context, err) < 0)
        return -1;
    b->base.store = context->services.store;
    b->base.hide = base_rules(b->agent.hide);
    b->base.include = base_include_rules(&b->agent, spec);
    b->set.pool.fallback = &b->base.store->blobs;
    if (b->out)
        list_add(&b->base.skip, b->out);
    store_hold_blobs(b->base.store);
    known_secrets_learn(&context->config);
    return snapshot_project(&b->base, NULL, err);
}

/* The overlays' contents are stored, because the VM's actor reads only from the store. */
static int store_changes(struct build *b, const struct tree *changes, struct error *err)
{
    struct blobs *pool = &b->set.pool.blobs;
    struct blob_batch batch = {.blobs = b->set.pool.fallback};
    struct buf content = {0};
    struct hash hash;
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(changes); i++) {
        const struct entry *file = tree_at(changes, i);
        if (!file->mode)
            continue;
        if (file->size > LARGE_BLOB) {
            result = blobs_put_stream(batch.blobs, &file->hash, file->size,
                                      blobs_open(pool, &file->hash, file->size, err), err);
            continue;
        }
        result = pool->get(pool, &file->hash, &content, err);
        if (result == 0)
            result = blob_batch_add(&batch, &content, &hash, err);
    }
    if (result == 0)
        result = blob_batch_flush(&batch, err);
    blob_batch_release(&batch);
    buf_release(&content);
    return result;
}

static int apply_overlays(struct build *b, struct error *err)
{
    b->base.view.base = tree_retain(b->base.snapshot.tree);
    for (size_t i = 0; i < b->set.count; i++) {
        if (merge_into_view(&b->base.view, &b->set.overlays[i], &b->set.pool.blobs, err) < 0) {
            error_context(err, "%s", b->context.arguments->words.items[i]);
            return -1;
        }
    }
    return store_changes(b, b->base.view.changes, err);
}

static struct vm_call *make_call(const struct build *b)
{
    const struct arguments *arguments = b->context.arguments;
    const struct list *keep = flag_list(arguments, "--keep");
    struct vm_call *call = NEW(struct vm_call);
    *call = (struct vm_call){.flags = CALL_STREAM | CALL_FETCH,
                             .script = arguments_shell_command(arguments, arguments->before_dashes),
                             .view = view_copy(&b->base.view)};
    for (size_t i = 0; i < keep->count; i++) {
        const char *given = keep->items[i] + (starts_with(keep->items[i], "./") ? 2 : 0);
        char *pattern = xmemdup(given, strlen(given) - ends_with(given, "/"));
        wildcard_expand(&call->patterns, pattern);
        free(pattern);
    }
    return call;
}

/* --out may be the project itself, where a kept file could overwrite a withheld one. */
static int check_keeps_withheld(const struct build *b, const struct tree *kept, struct error *err)
{
    struct buf rules = {0};
    struct ignore withheld = {0};
    int result = 0;
    withhold_add_rules(&rules, &b->base.snapshot.withheld);
    ignore_add(&withheld, "", buf_text(&rules));
    for (size_t i = 0; result == 0 && kept && i < kept->count; i++) {
        char *target = path_join(b->out, tree_at(kept, i)->path);
        const char *inside = path_inside(target, job_spec_user_folder(&b->base.spec));
        if (inside && ignore_covers(&withheld, inside))
            result = error_set(err, ERR_CONFLICT,
                               "Nothing was changed. Narrow --keep, or give another --out.",
                               "--keep would overwrite %.300s, which was withheld", target);
        free(target);
    }
    ignore_release(&withheld);
    buf_release(&rules);
    return result;
}

static int keep_files(struct build *b, const struct vm_call *call, struct error *err)
{
    struct apply_report report = {0};
    struct overlay kept = {.after = call->changes, .plain = true, .keeps_modes = true};
    if (!call->patterns.count)
        return 0;
    if (!call->changes)
        fputs("reins: warning: no file matches --keep\n", stderr);
    if (check_keeps_withheld(b, call->changes, err) < 0)
        return -1;
    int result =
        apply_overlay(b->out, &kept, &b->set.pool, &(struct apply_options){0}, &report, err);
    if (result < 0)
        error_context(err, "cannot put the kept files in %s", b->out);
    apply_report_release(&report);
    return result;
}

static void name_withheld(const struct list *withheld)
{
    struct buf names = {0}, line = {0};
    list_join(&names, withheld, 20);
    text_one_line(&line, buf_text(&names), LIMIT_PATH);
    if (withheld->count)
        fprintf(stderr, "Withheld as credentials (--include hands one over): %s\n", line.data);
    buf_release(&names);
    buf_release(&line);
}

static int build(struct build *b, struct error *err)
{
    cJSON *base = base_event(&b->base);
    cJSON *params = base_vm_facts(&b->base.spec, base, &b->agent, b->agent.vm_name);
    cJSON_Delete(base);
    name_withheld(&b->base.snapshot.withheld);
    if (fresh_vm_claim(&b->context, params, err) < 0) {
        cJSON_Delete(params);
        return -1;
    }
    struct message *reply = fresh_vm_run(&b->context, params, make_call(b));
    const struct vm_call *call = reply->body;
    int code = call->status;
    if (call->setup_warning)
        fprintf(stderr, "reins: warning: %s\n", call->setup_warning);
    for (size_t i = 0; i < call->refusals.count; i++)
        print_text(stderr, "reins: network: %s\n", call->refusals.items[i]);
    if (b->context.signal)
        code = error_set(err, ERR_CANCELLED, NULL, "cancelled");
    else if (reply->err || keep_files(b, call, err) < 0)
        code = -1;
    if (reply->err && !b->context.signal)
        *err = *reply->err;
    message_free(reply);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct build b = {.context = {.arguments = arguments}};
    int code = -1;
    if (prepare(&b, err) == 0 && apply_overlays(&b, err) == 0 &&
        context_start(&b.context, err) == 0)
        code = build(&b, err);
    base_work_release(&b.base);
    agent_config_release(&b.agent);
    overlay_set_release(&b.set);
    free(b.out);
    context_close(&b.context);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the project's folder (default: where the files came from)"},
    {"--include", "GLOB", "give the VM these ignored or withheld files; may be repeated"},
    {"--vm", "NAME", "a VM from the config, or local"},
    {"--agent", "NAME", "the agent whose VM and \"hide\" are used"},
    {"--setup", "CMD", "run this first, after the overlays are applied"},
    {"--mount", "DIR", "show a folder in the local box, read-only; may be repeated"},
    {"--allow", "HOST", "let the VM reach this host; may be repeated"},
    {"--keep", "GLOB", "bring back the files and folders that match; may be repeated"},
    {"--out", "DIR", "where the kept files go"},
    {0}};

const struct command overlay_build_command = {
    "overlay build",
    "ZIP... -- CMD...",
    "Run a command in a fresh VM, on the project plus overlays",
    2,
    SIZE_MAX,
    flags,
    .run = run,
    .scope = WORKS_ON_FILES};
