/* The routes about the server itself: its health, its metrics and its web page. */
#include <fcntl.h>
#include <unistd.h>

#include "actors/server/api.h"
#include "actors/server/http/web_assets.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/spawner.h"
#include "base/version.h"
#include "store/job_access.h"
#include "store/vm_records.h"

int api_serve_health(struct api_call *call, struct error *err)
{
    if (!spawner_is_alive())
        return error_set(err, ERR_UNAVAILABLE, "Restart the server.",
                         "the spawner has died, so no VM can be started");
    struct buf identity = {0};
    int result = store_identity(call->service.store, &identity, err);
    buf_release(&identity);
    if (result < 0) {
        /* The cause may name the database, and this route is public. */
        log_failure(LOG_ERROR, err, "the health check cannot read the store");
        return error_set(err, ERR_UNAVAILABLE, NULL, "the store does not answer");
    }
    call->service.reply = cJSON_CreateObject();
    json_set_string(call->service.reply, "status", "ok");
    return 0;
}

int api_serve_page(struct api_call *call, struct error *err)
{
    struct buf asset;
    if (!web_asset(call->path_parameter ? call->path_parameter : "index.html", &asset, &call->type))
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no such file");
    buf_add(&call->service.bytes, asset.data, asset.size);
    return 0;
}

static void add_gauge(struct buf *out, const char *name, const char *help, double value)
{
    metrics_print_heading(out, name, METRIC_GAUGE, help);
    metrics_print_sample(out, name, NULL, NULL, value);
}

static double resident_bytes(void)
{
    struct buf text = {0};
    file_read_at(AT_FDCWD, "/proc/self/statm", 0, KIB, &text);
    double pages = strtod(buf_text(&text) + strcspn(buf_text(&text), " "), NULL);
    buf_release(&text);
    return pages * (double)sysconf(_SC_PAGESIZE);
}

static double open_files(void)
{
    struct list names = {0};
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(folder, &names);
    double count = (double)names.count;
    close_fd(&folder);
    list_release(&names);
    return count;
}

static void add_process_metrics(struct buf *out)
{
    add_gauge(out, "process_resident_memory_bytes", "Resident memory.", resident_bytes());
    add_gauge(out, "process_open_fds", "Open descriptors.", open_files());
    metrics_print_heading(out, "process_cpu_seconds_total", METRIC_COUNTER, "Processor time.");
    metrics_print_sample(out, "process_cpu_seconds_total", NULL, NULL,
                         (double)clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / 1e9);
    metrics_print_heading(out, "reins_build_info", METRIC_GAUGE, "The version.");
    metrics_print_sample(out, "reins_build_info", "version", REINS_VERSION, 1);
}

int api_serve_metrics(struct api_call *call, struct error *err)
{
    struct service_call *service = &call->service;
    struct buf *out = &service->bytes;
    cJSON *counts = cJSON_CreateObject(), *days = cJSON_CreateArray(), *day;
    double usd = 0;
    int result = access_count_jobs(service->store, counts, err);
    if (result == 0)
        result =
            users_spending(service->store, service->caller.user, true, users_month(), days, err);
    metrics_print_heading(out, "reins_jobs", METRIC_GAUGE, "Jobs in the store, by status.");
    for (enum job_status status = 0; status < JOB_UNKNOWN; status++)
        metrics_print_sample(out, "reins_jobs", "status", job_status_name(status),
                             json_number(counts, job_status_name(status), 0));
    cJSON_ArrayForEach(day, days)
        usd += json_number(day, "usd", 0);
    add_gauge(out, "reins_month_usd", "Spent this month: by all users, for an admin's token.", usd);
    add_process_metrics(out);
    metrics_print(out, service->caller.admin);
    cJSON_Delete(counts);
    cJSON_Delete(days);
    return result;
}
