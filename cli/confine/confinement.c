#include "cli/confine/confinement.h"

#include <unistd.h>

#include "actors/vm/record.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "config/task_sandbox.h"
#include "store/inbox.h"
#include "store/vm_records.h"

static bool names_local(const cJSON *section)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, section)
        if (streq(json_string(entry, "vm", ""), "local"))
            return true;
    return false;
}

cJSON *confinement_vms(const struct config *config, bool is_server)
{
    cJSON *root = cJSON_CreateObject(), *vms = json_set(root, "vms", cJSON_CreateArray());
    const cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(config->root, "vms"))
        cJSON_AddItemToArray(vms, cJSON_Duplicate(vm, true));
    /* The local box needs no entry, and --vm can ask for it. */
    if (!is_server || !vms->child || names_local(json_get(config->root, "agents")) ||
        names_local(json_get(config->root, "tools")))
        json_push(vms);
    return root;
}

/* A VM is woken and destroyed with the settings that it was made with. So is a snapshot, unless its
 * files are in the state folder. */
static int add_stored_vms(struct store *store, cJSON *vms, struct error *err)
{
    static const char *const drivers[] = {"ssh", "container"};
    cJSON *records = cJSON_CreateArray(), *record;
    struct map seen = {0};
    int result = store_vm_list_except(store, OWNER_SNAPSHOTS, records, err);
    for (size_t i = 0; result == 0 && i < COUNT(drivers); i++)
        result = store_vm_list_where(store, OWNER_SNAPSHOTS, "driver", drivers[i], records, err);
    cJSON_ArrayForEach(record, records) {
        char *text = json_get(record, "settings") ? json_text(json_get(record, "settings")) : NULL;
        if (text && map_add(&seen, text))
            cJSON_AddItemToArray(json_get(vms, "vms"),
                                 cJSON_DetachItemFromObjectCaseSensitive(record, "settings"));
        free(text);
    }
    map_release(&seen, NULL);
    cJSON_Delete(records);
    return result;
}

void confinement_add_spec(struct context *context, const struct job_spec *spec)
{
    const char *project = spec->folder;
    if (project)
        files_add_project(&context->files, project);
    if (project && flag_text(context->arguments, "--apply"))
        list_add_once(&context->files.writable, project);
    files_add_repository(&context->files, or_empty(spec->repo));
    files_add_repos(&context->files, spec->repos);
    files_add_image(&context->files, spec->image);
    context->uses_task_vm |= streq(task_sandbox_choose_vm(&context->config, spec), TASK_VM);
}

/* Several kinds of events and messages name a project with the same keys as a spec. */
static void add_project_in(struct context *context, const cJSON *data)
{
    struct job_spec spec;
    job_spec_from_json(&spec, data);
    confinement_add_spec(context, &spec);
    job_spec_release(&spec);
}

struct stored_job {
    struct context *context;
    char *out;
};

static void read_origin(void *context, const struct event *event)
{
    struct stored_job *job = context;
    bool is_origin = event->type == EVENT_START || event->type == EVENT_FORK;
    if (!is_origin && event->type != EVENT_BASE && event->type != EVENT_REBASE)
        return;
    cJSON *data = json_parse_text(event->data);
    add_project_in(job->context, event->type == EVENT_BASE ? json_get(data, "moved_to") : data);
    if (is_origin)
        string_set(&job->out, json_string(data, "out", NULL));
    cJSON_Delete(data);
}

/* An inbox message that the job has not read yet may name another folder. */
static int add_inbox(struct context *context, const char *key, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *inbox_message;
    int result = store_inbox_list(context->services.store, key, inbox, err);
    cJSON_ArrayForEach(inbox_message, inbox) {
        if (inbox_type_of(inbox_message) != INBOX_REBASE)
            continue;
        cJSON *rebase = json_parse_text(json_string(inbox_message, "text", ""));
        add_project_in(context, rebase);
        cJSON_Delete(rebase);
    }
    cJSON_Delete(inbox);
    return result;
}

int confinement_add_job(struct context *context, const char *key, struct error *err)
{
    struct stored_job job = {context, NULL};
    struct error failure;
    int result = store_events(context->services.store, key, 0, read_origin, &job, err);
    if (job.out && !flag_text(context->arguments, "--out")) {
        if (folder_make(job.out, 0777, &failure) == 0)
            list_add_once(&context->files.writable, job.out);
        else /* the export reports it, if it matters */
            log_failure(LOG_DEBUG, &failure, "cannot make the job's output folder");
    }
    free(job.out);
    return result < 0 ? -1 : add_inbox(context, key, err);
}

static int restrict_files(struct context *context, const cJSON *vms, struct error *err)
{
    struct needed_files *files = &context->files;
    const char *out = flag_text(context->arguments, "--out");
    files_add_system(files);
    files_add_config(files, context->config.root, vms);
    list_add(&files->writable, context->services.store->folder);
    if (out)
        list_take(&files->writable, path_absolute(NULL, out));
    if (context->is_server && context->config.path)
        files_add_file(files, context->config.path);
    return files->needs_all
               ? 0
               : confine_files(&files->readable, &files->writable, files->temporary_parent, err);
}

int confinement_enter(struct context *context, struct error *err)
{
    if (context->is_confined)
        return 0;
    struct store *store = context->services.store;
    cJSON *vms = confinement_vms(&context->config, context->is_server);
    if (context->uses_task_vm)
        cJSON_AddItemToArray(json_get(vms, "vms"), task_sandbox_default_vm());
    context->is_confined =
        add_stored_vms(store, vms, err) == 0 &&
        programs_restrict(&context->config, vms, store->folder, context->is_server, err) == 0 &&
        restrict_files(context, vms, err) == 0;
    cJSON_Delete(vms);
    return context->is_confined ? 0 : -1;
}

static const char *first_lost(const struct list *paths, bool to_write)
{
    for (size_t i = 0; i < paths->count; i++)
        if (access(paths->items[i], F_OK) == 0 && !confine_allows(paths->items[i], to_write))
            return paths->items[i];
    return NULL;
}

int confinement_check_config(const struct config *config, struct error *err)
{
    if (!confine_status().landlock)
        return 0;
    struct needed_files files = {.is_exact = true};
    cJSON *vms = confinement_vms(config, true);
    files_add_config(&files, config->root, vms);
    const char *lost = files.needs_all ? "every file" : first_lost(&files.readable, false);
    if (!lost)
        lost = first_lost(&files.writable, true);
    if (lost)
        error_fill(err, ERR_USAGE,
                   "Restart the server; its jobs will resume. To avoid the next restart, list a "
                   "parent folder under \"confine\": {\"read\": [...]}.",
                   "it needs %s, which the server gave up as it started", lost);
    cJSON_Delete(vms);
    files_release(&files);
    return lost ? -1 : 0;
}

int confinement_enter_folder(const char *file, const char *folder, const char *receipts,
                             struct error *err)
{
    struct needed_files files = {0};
    files_add_system(&files);
    files_add_project(&files, folder);
    if (file)
        list_add(&files.readable, file);
    list_add_all(&files.writable, folder, receipts, NULL);
    spawner_stop();
    int result = confine_files(&files.readable, &files.writable, NULL, err);
    files_release(&files);
    return result;
}
