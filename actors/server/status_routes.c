/* The routes about the server itself: its health, its metrics and its web page. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "actors/server/api.h"
#include "actors/server/http/web_assets.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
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

static void add_metric(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_gauge(struct buf *out, const char *name, const char *help, double value)
{
    add_metric(out, name, "gauge", help);
    buf_printf(out, "%s %.15g\n", name, value);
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

static void add_delays(struct buf *out, const struct delays *delays)
{
    static const char name[] = "reins_loop_delay_seconds";
    add_metric(out, name, "histogram", "How late the event loop runs a timer.");
    for (size_t i = 0; i < DELAY_BOUNDS; i++)
        buf_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, delay_bounds[i],
                   delays->within[i]);
    buf_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, delays->count);
    buf_printf(out, "%s_sum %.6f\n%s_count %" PRIu64 "\n", name, delays->sum, name, delays->count);
}

static void add_process_metrics(struct buf *out, const struct api_counts *counts)
{
    add_delays(out, &counts->delays);
    add_metric(out, "reins_http_replies_total", "counter",
               "Replies, by the class of their status.");
    for (size_t class = 2; class < COUNT(counts->replies); class ++)
        buf_printf(out, "reins_http_replies_total{class=\"%zuxx\"} %llu\n", class,
                   (unsigned long long)counts->replies[class]);
    add_gauge(out, "reins_http_connections", "Open connections.", (double)counts->connections);
    add_gauge(out, "reins_event_streams", "Open streams of events.", (double)counts->streams);
    add_gauge(out, "process_resident_memory_bytes", "Resident memory.", resident_bytes());
    add_gauge(out, "process_open_fds", "Open descriptors.", open_files());
    add_metric(out, "process_cpu_seconds_total", "counter", "Processor time.");
    buf_printf(out, "process_cpu_seconds_total %.3f\n",
               (double)clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / 1e9);
    add_metric(out, "reins_build_info", "gauge", "The version.");
    buf_puts(out, "reins_build_info{version=\"" REINS_VERSION "\"} 1\n");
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
    add_metric(out, "reins_jobs", "gauge", "Jobs in the store, by status.");
    for (enum job_status status = 0; status < JOB_UNKNOWN; status++)
        buf_printf(out, "reins_jobs{status=\"%s\"} %.0f\n", job_status_name(status),
                   json_number(counts, job_status_name(status), 0));
    cJSON_ArrayForEach(day, days)
        usd += json_number(day, "usd", 0);
    add_gauge(out, "reins_month_usd", "Spent this month: by all users, for an admin's token.", usd);
    add_process_metrics(out, &call->counts);
    cJSON_Delete(counts);
    cJSON_Delete(days);
    return result;
}
