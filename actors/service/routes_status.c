/* The routes about the server itself, and about the caller. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "actors/server/http/web_assets.h"
#include "actors/service/handlers.h"
#include "actors/vm/listing.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/schema.h"
#include "base/version.h"
#include "config/resolved_agent.h"
#include "store/job_access.h"
#include "store/permissions.h"
#include "store/vm_records.h"

int route_health(struct api_call *call, struct error *err)
{
    struct buf identity = {0};
    int result = store_identity(call->store, &identity, err);
    buf_release(&identity);
    if (result < 0)
        return error_set(err, ERR_UNAVAILABLE, NULL, "the store does not answer");
    call->reply = cJSON_CreateObject();
    json_set_string(call->reply, "status", "ok");
    return 0;
}

int route_page(struct api_call *call, struct error *err)
{
    struct buf asset;
    if (!web_asset(call->parameter ? call->parameter : "index.html", &asset, &call->type))
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no such file");
    buf_add(&call->bytes, asset.data, asset.size);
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
    add_metric(out, name, "histogram", "How late the event loop attends to a timer.");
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

int route_metrics(struct api_call *call, struct error *err)
{
    static const char *const statuses[] = {"queued", "running", "parked",       "done",
                                           "failed", "limit",   "check_failed", "cancelled"};
    struct buf *out = &call->bytes;
    cJSON *counts = cJSON_CreateObject(), *days = cJSON_CreateArray(), *day;
    double usd = 0;
    bool read = access_count_jobs(call->store, counts, err) == 0 &&
                users_spending(call->store, call->caller.user, true, users_month(), days, err) == 0;
    add_metric(out, "reins_jobs", "gauge", "Jobs in the store, by status.");
    for (size_t i = 0; i < COUNT(statuses); i++)
        buf_printf(out, "reins_jobs{status=\"%s\"} %.0f\n", statuses[i],
                   json_number(counts, statuses[i], 0));
    cJSON_ArrayForEach(day, days)
        usd += json_number(day, "usd", 0);
    add_gauge(out, "reins_month_usd", "Spent this month: by all, for an admin's token.", usd);
    add_process_metrics(out, &call->counts);
    call->type = "text/plain; version=0.0.4; charset=utf-8";
    cJSON_Delete(counts);
    cJSON_Delete(days);
    return read ? 0 : -1;
}

static void describe_agents(cJSON *me, const struct config *config)
{
    const cJSON *agent;
    cJSON *hide = json_set(me, "hide", cJSON_CreateObject());
    struct list names = {0};
    cJSON *spec = cJSON_CreateObject();
    cJSON_ArrayForEach(agent, json_get(me, "agents")) {
        json_set_string(spec, "agent", agent->valuestring);
        if (!preset_needs_workspace(config, spec))
            list_add(&names, agent->valuestring);
        struct list hidden = {0};
        preset_list_hidden(config, spec, &hidden);
        json_set_strings(hide, agent->valuestring, &hidden);
        list_release(&hidden);
    }
    json_set_strings(me, "agents_without_project", &names);
    list_release(&names);
    cJSON_Delete(spec);
}

int route_me(struct api_call *call, struct error *err)
{
    static const char *const sections[] = {"projects", "agents", "models"};
    const struct caller *caller = &call->caller;
    double usd = server_user_setting(call->config, caller->user, "usd", -1), spent = 0;
    cJSON *me = call->reply = cJSON_CreateObject();
    json_set_string(me, "user", caller->user);
    json_set_bool(me, "admin", caller->admin);
    json_set_strings(me, "groups", &caller->groups);
    for (size_t i = 0; i < COUNT(sections); i++) {
        struct list names = {0};
        permissions_list(call->config, caller, sections[i], &names);
        json_set_strings(me, sections[i], &names);
        list_release(&names);
    }
    describe_agents(me, call->config);
    int result = users_spent(call->store, caller->user, users_month(), &spent, err);
    cJSON *budget = json_set(me, "budget", cJSON_CreateObject());
    json_set(budget, "usd", usd < 0 ? NULL : cJSON_CreateNumber(usd));
    json_set_number(budget, "spent", spent);
    return result;
}

int route_usage(struct api_call *call, struct error *err)
{
    int64_t days = 30, today = (int64_t)clock_wall() / 86400;
    bool all = false;
    if (api_query_count(call, "days", 1, 3660, &days, err) < 0 ||
        api_query_flag(call, "all", &all, err) < 0)
        return -1;
    call->reply = cJSON_CreateObject();
    return users_spending(call->store, call->caller.user, all, (double)(today - days + 1) * 86400,
                          json_set(call->reply, "days", cJSON_CreateArray()), err);
}

int route_vms(struct api_call *call, struct error *err)
{
    call->reply = cJSON_CreateObject();
    return listing_make(call->store, call->caller.user,
                        json_set(call->reply, "vms", cJSON_CreateArray()), err);
}
