
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "cli/commands/check/check_confinement.h"
#include "cli/confine/confinement.h"

static void add(cJSON *findings, const char *what, const char *name, bool is_good,
                const char *detail)
{
    cJSON *finding = json_push(findings);
    json_set_string(finding, "what", what);
    json_set_string(finding, "name", name);
    json_set_bool(finding, "warning", !is_good);
    json_set_string(finding, "detail", detail);
}

static void add_process(cJSON *findings)
{
    struct confinement status = confine_status();
    char *detail = xformat(
        "%s, %s, %s", status.no_new_privileges ? "no new privileges" : "it may gain privileges",
        status.no_dumps ? "no dumps" : "it may be dumped",
        status.filter ? "a seccomp filter" : "the kernel takes no seccomp filter");
    add(findings, "confinement", "process",
        status.no_new_privileges && status.no_dumps && status.filter, detail);
    free(detail);
}

static void add_files(const struct context *context, const char *state, cJSON *findings)
{
    struct buf detail = {0};
    int version = confine_status().landlock;
    struct list writable = {0};
    /* A temporary store's folder stands for the real one. */
    for (size_t i = 0; i < context->files.writable.count; i++) {
        const char *path = context->files.writable.items[i];
        list_add(&writable, streq(path, context->services.store->folder) ? state : path);
    }
    if (version) {
        buf_printf(&detail, "Landlock %d; it writes only to ", version);
        list_join(&detail, &writable, 8);
        buf_puts(&detail, ", and to a job's --out");
    } else {
        buf_printf(&detail, "no Landlock, since %s",
                   context->files.needs_all ? context->files.needs_all
                                            : "the kernel has none, or one before Linux 5.19's");
    }
    add(findings, "confinement", "files", version, detail.data);
    list_release(&writable);
    buf_release(&detail);
}

static void add_programs(const struct config *config, cJSON *findings)
{
    struct buf detail = {0};
    cJSON *vms = confinement_vms(config, false);
    bool is_limited = programs_describe(config, vms, &detail);
    add(findings, "confinement", "programs", is_limited, detail.data);
    cJSON_Delete(vms);
    buf_release(&detail);
}

static void add_if_open(cJSON *findings, const char *what, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)))
        add(findings, what, path, false, "others can read it; close it with chmod go-rwx");
}

static void add_missing_paths(cJSON *findings, const cJSON *paths)
{
    const cJSON *path;
    cJSON_ArrayForEach(path, paths)
        if (access(path->valuestring, F_OK) < 0)
            add(findings, "confinement", path->valuestring, false,
                "\"confine\" names it, but it does not exist; create it before the server starts");
}

cJSON *check_confinement(const struct context *context, const char *state)
{
    cJSON *findings = cJSON_CreateArray();
    struct list keys = {0};
    add_process(findings);
    add_files(context, state, findings);
    add_programs(&context->config, findings);
    add_missing_paths(findings, json_get(json_get(context->config.root, "confine"), "read"));
    add_if_open(findings, "state", state);
    config_key_files(context->config.root, &keys);
    for (size_t i = 0; i < keys.count; i++)
        add_if_open(findings, "key", keys.items[i]);
    list_release(&keys);
    return findings;
}
