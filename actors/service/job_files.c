/* The operations that return one of a job's files. */
#include <errno.h>
#include <fcntl.h>

#include "actors/service/internal.h"
#include "base/file.h"
#include "base/path.h"
#include "store/job/export.h"
#include "store/job/shared_event.h"

static int open_exported(struct service_call *call, const char *folder, const char *name,
                         struct error *err)
{
    char *path = path_join(folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        call->file = file;
    else if (errno == ENOENT)
        error_fill(err, ERR_NOT_FOUND, "The job's \"saved\" lists its patches.",
                   "the job has no file \"%.200s\"", name);
    else
        error_fill_errno(err, "cannot open %s", name);
    free(path);
    return file < 0 ? -1 : 0;
}

/* The file is made from the log, opened, and unlinked before the reply is sent. */
static int reply_with_file(struct service_call *call, const char *name, size_t earlier,
                           struct error *err)
{
    const char *key = service_job_key(call);
    char random[17];
    random_hex(random, sizeof random - 1);
    struct export export = {
        .store = call->store,
        .key = xstrdup(key),
        .folder = xformat("%s/" DOWNLOAD_FOLDER "/%s", call->store->folder, random),
        .only = name,
        .is_for_others = !call_is_operator(call) && !job_belongs_to(key, call->caller.account),
        .earlier = earlier};
    int result = export_job(&export, NULL, err);
    if (result == 0)
        result = open_exported(call, export.folder, name, err);
    folder_remove_at(AT_FDCWD, export.folder);
    export_release(&export);
    return result;
}

int op_get_overlay(struct service_call *call, struct error *err)
{
    int64_t earlier = 0;
    if (param_count(call, "earlier", 1, INT32_MAX, &earlier, err) < 0)
        return -1;
    return reply_with_file(call, "overlay.zip", (size_t)earlier, err);
}

int op_get_patch(struct service_call *call, struct error *err)
{
    return reply_with_file(call, "changes.patch", 0, err);
}

int op_get_trajectory(struct service_call *call, struct error *err)
{
    return reply_with_file(call, "trajectory.json", 0, err);
}

int op_get_outputs(struct service_call *call, struct error *err)
{
    return reply_with_file(call, OUTPUTS_ZIP, 0, err);
}

int op_get_saved_patch(struct service_call *call, struct error *err)
{
    const char *name = param_text(call, "name");
    if (!name || !export_is_saved_name(name))
        return error_set(err, ERR_USAGE, "The job's \"saved\" lists its patches.",
                         "name must look like saved-1.patch");
    return reply_with_file(call, name, 0, err);
}
