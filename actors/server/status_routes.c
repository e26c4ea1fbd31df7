/* The routes about the server itself: its metrics and its web page. Its health is in health.c. */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "actors/publish/webhook_outbox.h"
#include "actors/server/api.h"
#include "actors/server/http/web_assets.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/metrics.h"
#include "base/version.h"
#include "store/job_access.h"
#include "store/probe.h"
#include "store/queue.h"
#include "store/spending.h"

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
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    add_gauge(out, "process_max_fds", "The limit on open descriptors.", (double)files.rlim_cur);
    metrics_print_heading(out, "process_cpu_seconds_total", METRIC_COUNTER, "Processor time.");
    metrics_print_sample(out, "process_cpu_seconds_total", NULL, NULL,
                         (double)clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / 1e9);
    metrics_print_heading(out, "reins_build_info", METRIC_GAUGE, "The version.");
    metrics_print_sample(out, "reins_build_info", "version", REINS_VERSION, 1);
}

static void add_by_kind(struct buf *out, const char *name, const char *help, double single,
                        double batch)
{
    metrics_print_heading(out, name, METRIC_GAUGE, help);
    metrics_print_sample(out, name, "kind", "single", single);
    metrics_print_sample(out, name, "kind", "batch", batch);
}

static int add_queue_metrics(struct buf *out, struct store *store, struct error *err)
{
    struct queue_backlog backlog;
    if (queue_read_backlog(store, &backlog, err) < 0)
        return -1;
    add_by_kind(out, "reins_queue_depth", "Jobs that wait for a slot on any server.",
                (double)backlog.single.jobs, (double)backlog.batched.jobs);
    add_by_kind(out, "reins_queue_oldest_seconds", "The longest that one of those jobs has waited.",
                backlog.single.longest_wait_s, backlog.batched.longest_wait_s);
    return 0;
}

static bool sees_all_metrics(const struct service_call *call)
{
    const cJSON *users = json_get(json_get(call->config->root, "server"), "users");
    const cJSON *each = json_get(json_get(call->config->root, "server"), "each_user");
    return call->caller.admin || json_bool(json_get(users, call->caller.user), "all_metrics",
                                           json_bool(each, "all_metrics", false));
}

int api_serve_metrics(struct api_call *call, struct error *err)
{
    struct service_call *service = &call->service;
    struct buf *out = &service->bytes;
    cJSON *counts = cJSON_CreateObject();
    double usd = 0;
    int result = access_count_jobs(service->store, counts, err);
    if (result == 0 && sees_all_metrics(service))
        result = spending_of_groups(service->store, NULL, &usd, err);
    else if (result == 0)
        result = spending_of_user(service->store, service->caller.user, &usd, NULL, err);
    metrics_print_heading(out, "reins_jobs", METRIC_GAUGE, "Jobs in the store, by status.");
    for (enum job_status status = 0; status < JOB_UNKNOWN; status++)
        metrics_print_sample(out, "reins_jobs", "status", job_status_name(status),
                             json_number(counts, job_status_name(status), 0));
    add_gauge(out, "reins_month_usd",
              "Spent this month: by all users, if the token sees all metrics.", usd);
    if (result == 0)
        result = add_queue_metrics(out, service->store, err);
    add_gauge(out, "reins_disk_free_bytes", "Free space on the state folder's disk.",
              probe_free_bytes(service->store->folder));
    add_process_metrics(out);
    api_declare_hook_metrics(service->config);
    webhook_outbox_declare_metrics(service->config);
    metrics_print(out, sees_all_metrics(service));
    cJSON_Delete(counts);
    return result;
}
