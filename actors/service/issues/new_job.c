/* Decides how a watch's job is submitted and published. */
#include "actors/service/issues/internal.h"
#include "base/file.h"

static cJSON *make_params(const struct pass *pass, const char *id, const char *task)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "id", id);
    json_set_string(params, "task", task);
    json_set_string(params, "instructions", message_instructions);
    json_set_string(params, "project", pass->pages[0].repository->project);
    json_set_string(params, "agent", json_string(pass->hook, "agent", NULL));
    json_set_string(params, "share", json_string(pass->hook, "share", NULL));
    return params;
}

static cJSON *make_publish(const struct pass *pass)
{
    const struct page *page = &pass->pages[0];
    cJSON *publish = cJSON_CreateObject();
    json_merge(publish, json_get(pass->hook, "publish"));
    json_set_bool(publish, "append", true);
    if (!page->is_confidential)
        json_set_string(publish, "title", json_string(page->details, "title", ""));
    if (page->item.is_pull) {
        json_set_string(publish, "branch", json_string(page->details, "head", ""));
        json_set_string(publish, "base", json_string(page->details, "base", ""));
        if (*page->repository->folder)
            json_set_string(publish, "only", page->repository->folder);
        return publish;
    }
    char *issue = xformat("%s#%lld", *page->repository->folder ? page->repository->forge.repo : "",
                          (long long)page->item.number);
    json_set_string(publish, "branch", pass->watch.branch);
    json_set_string(publish, "closes", issue);
    free(issue);
    return publish;
}

/* The job begins on the branches of the pull requests that it takes over. */
static cJSON *make_refs(const struct pass *pass)
{
    cJSON *refs = cJSON_CreateObject();
    for (size_t i = 0; i < pass->page_count; i++) {
        const struct page *page = &pass->pages[i];
        if (page->item.is_pull && page->is_open)
            json_set_string(refs, page->repository->folder, json_string(page->details, "head", ""));
    }
    return refs;
}

/* No name comes from the issue's text. The random part keeps apart the jobs of several
 * repositories, and successive jobs of one issue. */
static char *make_id(const struct watch_key *key)
{
    char random[9] = "";
    random_hex(random, 8);
    return xformat("%s-%lld-%s", watch_type_name(key->type), (long long)key->number, random);
}

int new_job_start(struct pass *pass, const char *task, const char *login, struct error *err)
{
    const struct page *page = &pass->pages[0];
    const struct forge *forge = &page->repository->forge;
    cJSON *person = forge->kind->get_user(forge, login, err);
    if (!person && error_may_pass(err))
        return -1;
    if (!person) {
        person = cJSON_CreateObject();
        json_set_string(person, "login", login);
    }
    char *id = make_id(&pass->watch.key);
    if (!page->item.is_pull && !pass->watch.branch)
        pass->watch.branch = xformat("reins/%s", id);
    cJSON *start = json_set(pass->watch.data, "start", cJSON_CreateObject());
    json_set(start, "params", make_params(pass, id, task));
    json_set(start, "publish", make_publish(pass));
    json_set(start, "refs", make_refs(pass));
    json_set(start, "requested_by", person);
    json_set_string(pass->watch.data, "project", page->repository->project);
    free(pass->watch.job);
    pass->watch.job = job_key_for_user(pass_user(pass), id);
    free(id);
    return pass_save(pass, err) < 0 ? -1 : watched_job_submit(pass, err);
}
