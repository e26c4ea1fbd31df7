/* No forge reveals a hook's secret, so it is proved by a test delivery that a server accepts. */
#include <poll.h>

#include "actors/forge/forge.h"
#include "base/clock.h"
#include "cli/commands/check/check_forge.h"
#include "cli/commands/check/check_schedule.h"
#include "config/issue_hooks.h"
#include "config/secret_cache.h"
#include "store/hook_tests.h"

#define DELIVERY_TIMEOUT_S 10
#define NOT_CHECKED "the forge's copy of the secret was not checked: "

/* One hook's check on one repository. */
struct hook_check {
    const struct checker *checker;
    const cJSON *hook;
    struct forge forge;
    struct buf detail;
    bool is_warning;
};

/* Returns NULL if the hook names no project, or only by a template. */
static const char *fixed_project(const cJSON *hook)
{
    const char *project = json_string(hook, "project", NULL);
    return project && !strstr(project, "{{") ? project : NULL;
}

bool check_forge_hook_has_project(const cJSON *hook, const char *project)
{
    struct list names = {0};
    json_strings(json_get(hook, "projects"), &names);
    if (fixed_project(hook))
        list_add(&names, fixed_project(hook));
    bool has_it = !names.count || list_has(&names, project);
    list_release(&names);
    return has_it;
}

static int leave_unchecked(struct hook_check *check, const char *reason)
{
    buf_printf(&check->detail, NOT_CHECKED "%s", reason);
    check->is_warning = true;
    return 0;
}

/* The server's own secret can differ from this process's, and is the one that counts. */
static int await_delivery(const struct hook_check *check, struct error *err)
{
    const struct checker *checker = check->checker;
    double deadline = clock_steady() + DELIVERY_TIMEOUT_S;
    for (;;) {
        int outcome =
            hook_test_outcome(checker->store, check->hook->string, check->forge.repo, err);
        if (outcome < 0 || outcome == HOOK_TEST_ACCEPTED || clock_steady() > deadline ||
            *checker->cancelled)
            return outcome;
        if (outcome == HOOK_TEST_REFUSED) /* it may have been somebody else's request */
            deadline = MIN(deadline, clock_steady() + 1);
        poll(NULL, 0, 50);
    }
}

/* A test delivery may look like a real push. */
static bool could_start_a_job(const cJSON *hook)
{
    const char *event = json_string(hook, "event", "push");
    return !hook_follows_issues(hook) && (streq(event, "push") || streq(event, "Push Hook"));
}

static int try_delivery(struct hook_check *check, const cJSON *theirs, struct error *err)
{
    const struct forge *forge = &check->forge;
    if (could_start_a_job(check->hook))
        return leave_unchecked(check, "a test delivery is a push, which could start a job");
    if (hook_test_begin(check->checker->store, check->hook->string, forge->repo,
                        2 * DELIVERY_TIMEOUT_S, err) < 0)
        return -1;
    if (forge->kind->test_hook(forge, json_count(theirs, "id", 0), err) < 0)
        return leave_unchecked(check, err->cause);
    int outcome = await_delivery(check, err);
    if (outcome == HOOK_TEST_REFUSED)
        return error_set(err, ERR_FAILED, "Give the webhook the secret that the server has.",
                         "the server refused the signature of %s's test delivery",
                         forge->kind->title);
    if (outcome == HOOK_TEST_WAITING)
        return leave_unchecked(check, "no test delivery arrived. `reins serve` must be running on "
                                      "this store, the forge must reach it, and on Gitea the "
                                      "webhook must send pushes");
    buf_printf(&check->detail, "the server accepted %s's test delivery", forge->kind->title);
    return outcome < 0 ? -1 : 0;
}

static int check_settings(const cJSON *theirs, struct error *err)
{
    if (!json_bool(theirs, "is_active", false))
        return error_set(err, ERR_FAILED, "Turn it on.", "the webhook is not active");
    if (!json_bool(theirs, "is_json", false))
        return error_set(err, ERR_FAILED, "Set its content type to application/json.",
                         "the webhook does not send JSON");
    return 0;
}

/* This is no failure, since an older forge may not have every event. */
static void warn_of_missing_events(struct hook_check *check, const cJSON *theirs)
{
    struct list missing = {0};
    json_strings(json_get(theirs, "missing_events"), &missing);
    if (missing.count && hook_follows_issues(check->hook)) {
        buf_puts(&check->detail, "; the webhook does not send ");
        list_join(&check->detail, &missing, 20);
        check->is_warning = true;
    }
    list_release(&missing);
}

/* Prefers one that is active. */
static const cJSON *find_hook(const cJSON *hooks, const char *name)
{
    char *path = xformat("/v1/hooks/%s", name);
    const cJSON *hook, *found = NULL;
    cJSON_ArrayForEach(hook, hooks)
        if (ends_with(json_string(hook, "url", ""), path) && !json_bool(found, "is_active", false))
            found = hook;
    free(path);
    return found;
}

static int try_on_repository(struct hook_check *check, struct error *err)
{
    cJSON *hooks = check->forge.kind->list_hooks(&check->forge, err);
    if (!hooks && (err->kind == ERR_DENIED || err->kind == ERR_NOT_FOUND))
        return leave_unchecked(
            check, "only an administrator's token may see the webhooks, and this one was refused");
    if (!hooks)
        return -1;
    const cJSON *theirs = find_hook(hooks, check->hook->string);
    int result = theirs ? check_settings(theirs, err)
                        : leave_unchecked(check, "the repository has no webhook to this hook. "
                                                 "Add one, unless its owner has one");
    if (theirs && result == 0)
        result = try_delivery(check, theirs, err);
    warn_of_missing_events(check, theirs);
    cJSON_Delete(hooks);
    return result;
}

/* check_forges has already reported a repository that cannot be opened. */
static void check_on_repository(const struct checker *checker, const cJSON *hook, const char *url)
{
    struct error err;
    struct hook_check check = {.checker = checker, .hook = hook};
    int result = forge_open(&check.forge, checker->config, url, checker->store->folder,
                            checker->cancelled, &err);
    result = result < 0 ? leave_unchecked(&check, "its API cannot be used")
                        : try_on_repository(&check, &err);
    char *name = xformat("%s (%s)", hook->string, or_default(check.forge.repo, check.forge.host));
    checker->report(checker->context, "hook", name, buf_text(&check.detail), check.is_warning,
                    result < 0 ? &err : NULL);
    forge_release(&check.forge);
    buf_release(&check.detail);
    free(name);
}

static int check_secret_and_user(const struct checker *checker, const cJSON *hook,
                                 struct error *err)
{
    const cJSON *project;
    char *secret = secrets_read(json_get(hook, "secret"), checker->cancelled, err);
    if (!secret)
        return -1;
    free(secret);
    cJSON_ArrayForEach(project, json_get(hook, "projects"))
        if (check_user_rights(checker, hook, project->valuestring, err) < 0)
            return -1;
    return check_user_rights(checker, hook, fixed_project(hook), err);
}

static void check_hook(const struct checker *checker, const cJSON *hook)
{
    struct error err;
    struct list urls = {0};
    const cJSON *project;
    int result = check_secret_and_user(checker, hook, &err);
    checker->report(checker->context, "hook", hook->string,
                    checker->knows_users ? "its secret can be read, and its user may start its jobs"
                                         : "its secret can be read",
                    false, result < 0 ? &err : NULL);
    cJSON_ArrayForEach(project, json_get(checker->config->root, "projects"))
        if (check_forge_hook_has_project(hook, project->string))
            check_forge_list_urls(project, &urls);
    for (size_t i = 0; i < urls.count && !*checker->cancelled; i++)
        check_on_repository(checker, hook, urls.items[i]);
    list_release(&urls);
}

void check_forge_hooks(const struct checker *checker)
{
    const cJSON *hook;
    cJSON_ArrayForEach(hook, json_get(checker->config->root, "hooks"))
        if (!*checker->cancelled)
            check_hook(checker, hook);
}
