#include "actors/service/issues/internal.h"
#include "base/log.h"
#include "store/ci_runs.h"

#define DEFAULT_CHECK_FIXES 3
#define MAX_DESCRIBED_CHECKS 10
#define MAX_CHECK_LOG (16 * KIB)

struct failures {
    struct buf text;
    struct list keys;
    struct page *first; /* the pull request on which the reply goes */
    bool needs_text;
};

/* On a person's pull request, only the job's own commit is its business. */
static bool is_responsible(const struct pass *pass, const struct page *page)
{
    const cJSON *pull;
    if (!page->is_open || !page->item.is_pull)
        return false;
    cJSON_ArrayForEach(pull, pass_get(pass, "pulls"))
        if (streq(json_string(pull, "commit", ""), json_string(page->details, "head_commit", NULL)))
            return true;
    return page != pass->pages;
}

static int describe(struct failures *failures, const struct page *page, const cJSON *check,
                    struct error *err)
{
    struct buf log = {0};
    int result = forge_describe_check(&page->repository->forge, check, MAX_CHECK_LOG, &log, err);
    buf_puts(&failures->text, "\nQuoted from a check of ");
    message_name_page(&failures->text, page);
    buf_printf(&failures->text, ", on the commit %.10s:\n",
               json_string(page->details, "head_commit", ""));
    message_quote(&failures->text, buf_text(&log), 2 * MAX_CHECK_LOG);
    buf_release(&log);
    return result;
}

static cJSON *list_failed(const struct pass *pass, const struct repository *repository,
                          const char *commit, struct error *err)
{
    struct forge forge = repository->forge;
    struct ci_runs runs = {0};
    int result = ci_runs_list(pass->store, repository->key, commit, &runs, err);
    forge.known_runs = runs.ids;
    forge.known_run_count = runs.count;
    cJSON *checks = result < 0 ? NULL : forge_failed_checks(&forge, commit, err);
    free(runs.ids);
    return checks;
}

/* A check that is run again on the same commit and fails again is no news. */
static int add_failures(struct pass *pass, struct page *page, struct failures *failures,
                        struct error *err)
{
    const char *head = json_string(page->details, "head_commit", "");
    cJSON *checks = list_failed(pass, page->repository, head, err);
    const cJSON *check;
    int result = checks ? 0 : -1;
    if (!checks && !error_may_pass(err)) {
        log_failure(LOG_WARN, err, "cannot read the checks of %s", page->repository->key);
        return 0;
    }
    cJSON_ArrayForEach(check, checks) {
        char *key = xformat("%.12s %.200s", head, json_string(check, "name", ""));
        if (result == 0 && !pass_has(pass, "handled", key)) {
            list_add(&failures->keys, key);
            if (!failures->first)
                failures->first = page;
            if (failures->keys.count <= MAX_DESCRIBED_CHECKS && failures->needs_text)
                result = describe(failures, page, check, err);
        }
        free(key);
    }
    cJSON_Delete(checks);
    return result;
}

static void mark_handled(struct pass *pass, const struct failures *failures)
{
    for (size_t i = 0; i < failures->keys.count; i++)
        pass_add(pass, "handled", failures->keys.items[i]);
}

static int begin_round(struct pass *pass, struct failures *failures, struct error *err)
{
    cJSON *places = cJSON_CreateArray();
    if (failures->keys.count > MAX_DESCRIBED_CHECKS)
        buf_printf(&failures->text, "\n%zu more checks have failed.\n",
                   failures->keys.count - MAX_DESCRIBED_CHECKS);
    mark_handled(pass, failures);
    rounds_add_place(places, failures->first, NULL);
    rounds_open(pass, places);
    json_set_number(pass->watch.data, "fixes", json_number(pass->watch.data, "fixes", 0) + 1);
    return watched_job_send(pass, buf_text(&failures->text), NULL, err);
}

/* The comment is written before the checks are stored as handled, so a crash cannot lose it. */
static int give_up(struct pass *pass, const struct failures *failures, struct error *err)
{
    struct page *page = failures->first;
    long long fixes = (long long)json_count(pass->watch.data, "fixes", 0);
    char *name = xformat("%s gave up %lld", job_id_of(pass->watch.job),
                         (long long)json_count(pass->watch.data, "rounds", 0));
    char *text =
        xformat("A check still fails after %lld %s to repair it, so there will be no more. "
                "A review or a mention continues the job.",
                fixes, fixes == 1 ? "attempt" : "attempts");
    int result = comments_write(pass, page, &(struct own_comment){.name = name, .text = text}, err);
    mark_handled(pass, failures);
    json_set_bool(pass->watch.data, "gave_up", true);
    free(text);
    free(name);
    return result;
}

int failed_checks_handle(struct pass *pass, struct error *err)
{
    int64_t max = json_count(pass->hook, "check_fixes", DEFAULT_CHECK_FIXES);
    struct failures failures = {.needs_text = json_count(pass->watch.data, "fixes", 0) < max};
    int result = 0;
    /* A job that a person has cancelled stays so until a person asks again. */
    if (!max || job_status_get(pass->job) == JOB_CANCELLED)
        return 0;
    buf_puts(&failures.text, "A check has failed. Find the cause and fix it. If the cause is not "
                             "in this branch, change nothing and say so.\n");
    for (size_t i = 0; result == 0 && i < pass->page_count; i++)
        if (is_responsible(pass, &pass->pages[i]))
            result = add_failures(pass, &pass->pages[i], &failures, err);
    if (result == 0 && failures.first && failures.needs_text)
        result = begin_round(pass, &failures, err);
    else if (result == 0 && failures.first)
        result = give_up(pass, &failures, err);
    list_release(&failures.keys);
    buf_release(&failures.text);
    return result;
}
