#include "actors/service/objects/file_quota.h"

#include "actors/scheduler/config_snapshot.h"
#include "base/clock.h"
#include "overlay/blob_writer.h"
#include "store/storage.h"
#include "store/uploads.h"

#define MAX_FILES 10000
#define DEFAULT_FILES_MB 10240

struct used_space {
    struct uploaded_files kept;
    double recent; /* bytes */
};

/* No user has this name, so these uploads are counted apart from those of projects. */
static char *uploader_of(const struct service_call *call)
{
    return xformat("/files/%s", or_empty(call->caller.account));
}

static void read_recent(void *used, const struct value *row)
{
    ((struct used_space *)used)->recent = row[0].real;
}

static int measure(const struct service_call *call, struct used_space *used, struct error *err)
{
    char *uploader = uploader_of(call);
    struct connection *reading = database_begin(call->store->database, ACCESS_READ, err);
    used->kept = storage_count_files(reading, or_empty(call->caller.account));
    database_run(reading,
                 "SELECT coalesce(sum(length(data)), 0) FROM uploads"
                 " JOIN blobs ON blobs.hash = uploads.hash WHERE owner = $1 AND time > $2",
                 VALUES(TEXT(uploader), REAL(clock_wall() - UPLOAD_GRACE_S)), read_recent, used);
    free(uploader);
    return database_end(reading);
}

/* An upload stays in the store for a day even if it is deleted, so those of a day are limited too.
 */
int file_quota_check(const struct service_call *call, size_t bytes, size_t files, struct error *err)
{
    struct used_space used = {0};
    double max_mb =
        server_user_setting(call->config, call->caller.user, "files_mb", DEFAULT_FILES_MB);
    if (measure(call, &used, err) < 0)
        return -1;
    if (used.kept.count + files > MAX_FILES ||
        (double)used.kept.bytes + (double)bytes > max_mb * MIB)
        return error_set(
            err, ERR_QUOTA, "Delete some.",
            "your uploaded files may number %d, and with your skills have %g MiB in all", MAX_FILES,
            max_mb);
    if (files && used.recent + (double)bytes > 2 * max_mb * MIB)
        return error_set(err, ERR_QUOTA, "Wait, or ask the operator to raise \"files_mb\".",
                         "you may upload %g MiB in 24 hours, including what you have deleted",
                         2 * max_mb);
    return call_check_storage(call, bytes, err);
}

int file_quota_store(const struct service_call *call, const struct hash *hash, size_t size,
                     struct blob_reader *reader, struct error *err)
{
    char *uploader = uploader_of(call);
    struct uploads own = uploads_of(call->store, uploader);
    int result = blobs_put_stream(&own.blobs, hash, size, reader, err);
    free(uploader);
    return result;
}
