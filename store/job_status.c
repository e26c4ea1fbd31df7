#include "store/job_status.h"

static const char *const names[] = JOB_STATUS_NAMES;

const char *job_status_name(enum job_status status)
{
    return names[status];
}

enum job_status job_status_parse(const char *name)
{
    enum job_status status = 0;
    while (status < JOB_UNKNOWN && !streq(names[status], name))
        status++;
    return status;
}

enum job_status job_status_get(const cJSON *object)
{
    return job_status_parse(json_string(object, "status", NULL));
}

void job_status_set(cJSON *object, enum job_status status)
{
    json_set_string(object, "status", names[status]);
}

bool job_status_is_active(enum job_status status)
{
    return status == JOB_QUEUED || status == JOB_RUNNING;
}

bool job_status_is_final(enum job_status status)
{
    switch (status) {
    case JOB_DONE:
    case JOB_FAILED:
    case JOB_LIMIT:
    case JOB_CHECK_FAILED:
    case JOB_CANCELLED:
        return true;
    case JOB_RUNNING:
    case JOB_QUEUED:
    case JOB_PARKED:
    case JOB_UNKNOWN:
        break;
    }
    return false;
}
