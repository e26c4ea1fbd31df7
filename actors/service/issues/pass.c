#include "actors/service/issues/internal.h"
#include "store/audit.h"

int pass_open_forge(const struct pass *pass, struct repository *repository, struct error *err)
{
    struct forge *forge = &repository->forge;
    if (repository->self)
        return 0;
    forge_release(forge);
    *forge = (struct forge){0};
    if (forge_open(forge, pass->config, repository->url, pass->store->folder, pass->cancelled,
                   err) < 0)
        return -1;
    repository->self = forge->kind->get_self(forge, err);
    return repository->self ? 0 : -1;
}

static void write_messages(const struct pass *pass, struct connection *writing,
                           const struct inbox_batch *messages, const char *login)
{
    const char *job = pass->watch.job;
    store_inbox_write(pass->store, writing, pass_user(pass), job, messages);
    if (login)
        audit_write(pass->store, writing, job, pass_user(pass), "asked",
                    audit_data("login", login, "url",
                               json_string(pass->pages[0].details, "url", NULL), NULL));
}

char *pass_describe_watch(const struct pass *pass)
{
    struct buf text = {0};
    buf_printf(&text, "%s %s ", or_empty(pass->watch.job), pass->watch.heads);
    json_print(&text, pass->watch.data);
    return buf_detach(&text);
}

int pass_save_with(struct pass *pass, const struct inbox_batch *messages, const char *login,
                   struct error *err)
{
    char *text = pass_describe_watch(pass);
    if (!messages && streq(text, pass->stored)) {
        free(text);
        return 0;
    }
    struct connection *writing = database_begin(pass->store->database, ACCESS_SYNCED, err);
    /* The job may have been removed since the pass read it. The next pass starts a new one. */
    bool is_removed = messages && !database_run(writing, "SELECT 1 FROM jobs WHERE key = $1",
                                                VALUES(TEXT(pass->watch.job)), NULL, NULL);
    bool is_written = !is_removed && watch_write(writing, &pass->watch);
    if (is_written && messages)
        write_messages(pass, writing, messages, login);
    int result = database_end(writing);
    if (result == 0 && !is_written)
        result =
            error_set(err, ERR_BUSY, NULL, "%s",
                      is_removed ? "its job has been removed" : "another server has taken over");
    if (result == 0) {
        string_set(&pass->stored, text);
        pass->work->wakes_jobs |= messages != NULL;
    }
    free(text);
    return result;
}

int pass_save(struct pass *pass, struct error *err)
{
    return pass_save_with(pass, NULL, NULL, err);
}

bool pass_has(const struct pass *pass, const char *set, const char *key)
{
    return json_get(pass_get(pass, set), key) != NULL;
}

void pass_add(struct pass *pass, const char *set, const char *key)
{
    if (!pass_get(pass, set))
        json_set(pass->watch.data, set, cJSON_CreateObject());
    json_set_number(pass_get(pass, set), key, 1);
}

cJSON *pass_get(const struct pass *pass, const char *name)
{
    return json_get(pass->watch.data, name);
}

void pass_forget(struct pass *pass, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(pass->watch.data, name);
}

const char *pass_user(const struct pass *pass)
{
    return json_string(pass->hook, "user", "");
}

bool error_may_pass(const struct error *err)
{
    return err->kind == ERR_UNAVAILABLE || err->kind == ERR_BUSY || err->kind == ERR_CANCELLED;
}
