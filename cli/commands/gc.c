#include <stdio.h>

#include "actors/scheduler/remove_job.h"
#include "actors/vm/orphan_gc.h"
#include "base/path.h"
#include "cli/context.h"
#include "overlay/git/history_cache.h"
#include "overlay/receipt.h"
#include "store/blob_gc.h"

#define RECEIPT_AGE_S (90 * 86400.0)

static void report(const struct arguments *arguments, const struct blob_gc_result *swept,
                   size_t expired, size_t destroyed, size_t left, size_t history)
{
    if (!wants_json(arguments)) {
        if (expired)
            printf("Removed %zu expired jobs.\n", expired);
        printf("Destroyed %zu VMs, and freed %lld stored files of %.1f MB.\n", destroyed,
               (long long)swept->blobs, (double)swept->bytes / 1e6);
        if (history)
            printf("Freed %.1f MB of cached git history.\n", (double)history / 1e6);
        if (left)
            printf("%zu VMs could not be reached, and are kept on the list.\n", left);
        if (swept->postponed)
            puts("A job or a build is using the stored files now; run this again later.");
        return;
    }
    cJSON *result = cJSON_CreateObject();
    json_set_number(result, "jobs", (double)expired);
    json_set_number(result, "vms", (double)destroyed);
    json_set_number(result, "vms_left", (double)left);
    json_set_number(result, "blobs", (double)swept->blobs);
    json_set_number(result, "bytes", (double)swept->bytes);
    json_set_number(result, "history_bytes", (double)history);
    json_set_bool(result, "put_off", swept->postponed);
    print_json(result);
    cJSON_Delete(result);
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct context context = {.arguments = arguments};
    struct blob_gc_result swept;
    bool done =
        context_load_config(&context, NULL, err) == 0 && context_open_store(&context, err) == 0;
    struct vm_sweep vms = {.store = context.services.store,
                           .entries = json_get(context.config.root, "vms"),
                           .frees_copies = true};
    struct expiry expiry = {.store = vms.store, .age_s = remove_job_age_s(context.config.root)};
    done = done && remove_jobs_expired(&expiry, NULL, err) == 0 &&
           orphan_gc_run(&vms, NULL, err) == 0 && blob_gc_run(vms.store, &swept, err) == 0 &&
           store_scrub(vms.store, err) == 0;
    if (done) {
        receipts_expire(vms.store->folder, RECEIPT_AGE_S);
        char *history = path_join(vms.store->folder, "history");
        report(arguments, &swept, expiry.removed, vms.destroyed, vms.left,
               history_cache_clear(history));
        free(history);
    }
    context_close(&context);
    return done ? EXIT_DONE : -1;
}

const struct command gc_command = {
    "gc", "",        "Remove expired jobs, and the VMs and stored files that no job needs", 0, 0,
    NULL, .run = run};
