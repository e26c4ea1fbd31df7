/* Finds the person who asked for a job. A name is other people's text wherever it goes. */
#include "actors/publish/escape_markdown.h"
#include "actors/publish/internal.h"
#include "base/log.h"
#include "base/text.h"
#include "base/visible.h"
#include "config/secret_cache.h"

#define MAX_NAME_BYTES 200
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+"
/* A trailer needs an address, and a server's user has none. */
#define FALLBACK_DOMAIN "users.reins.invalid"

static void copy_identity(cJSON *person, const char *key, const char *variable,
                          const char *configured)
{
    const char *value = or_default(getenv(variable), configured);
    if (*or_empty(value))
        json_set_string(person, key, value);
}

static cJSON *git_identity(const struct publish_job *job)
{
    struct error err;
    struct git git = {.folder = or_default(job_spec_user_folder(&job->state.spec), "/"),
                      .personal = true,
                      .offline = true,
                      .cancelled = job->cancelled};
    cJSON *config = git_config_read(&git, NULL, &err), *person = cJSON_CreateObject();
    if (!config)
        log_failure(LOG_WARN, &err, "cannot read the user's git identity");
    copy_identity(person, "name", "GIT_AUTHOR_NAME", json_string(config, "user.name", NULL));
    copy_identity(person, "email", "GIT_AUTHOR_EMAIL", json_string(config, "user.email", NULL));
    cJSON_Delete(config);
    if (person->child)
        return person;
    cJSON_Delete(person);
    return NULL;
}

cJSON *requester_find(const struct publish_job *job)
{
    const struct job_spec *spec = &job->state.spec;
    if (spec->requested_by)
        return cJSON_Duplicate(spec->requested_by, true);
    /* A repeat must make the same commit, even if the user's git settings have changed. */
    if (json_get(job->state.published, "requested_by"))
        return cJSON_Duplicate(json_get(job->state.published, "requested_by"), true);
    if (!spec->owner)
        return git_identity(job);
    cJSON *person = cJSON_CreateObject();
    json_set_string(person, "login", spec->owner);
    return person;
}

/* Adds the text on one line, without what would end a code span or begin an address. */
static void add_name(struct buf *out, const char *given)
{
    struct buf line = {0}, shown = {0};
    char *text = xstrdup(given);
    secrets_redact(text, strlen(text));
    text_one_line(&line, text, MAX_NAME_BYTES);
    visible_name(&shown, buf_text(&line));
    for (char *at = shown.data; at && (at = strpbrk(at, "`<>"));)
        *at = '\'';
    escape_markdown_text(out, buf_text(&shown));
    buf_release(&shown);
    buf_release(&line);
    free(text);
}

static const char *name_of(const cJSON *person)
{
    static const char *const keys[] = {"name", "login", "email"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (!text_is_blank(json_string(person, keys[i], "")))
            return json_string(person, keys[i], "");
    return NULL;
}

/* A bot's address on GitHub has brackets. */
static bool is_plain_address(const char *email)
{
    const char *at = email + strspn(email, PLAIN_CHARACTERS "[]");
    return at > email && *at == '@' && at[1] && !at[1 + strspn(at + 1, PLAIN_CHARACTERS)] &&
           strlen(email) <= MAX_NAME_BYTES;
}

void requester_add_trailer(struct buf *out, const cJSON *person)
{
    const char *email = json_string(person, "email", ""), *login = json_string(person, "login", "");
    int plain = (int)MIN(strspn(login, PLAIN_CHARACTERS), MAX_NAME_BYTES);
    if (!name_of(person))
        return;
    buf_puts(out, "Co-authored-by: ");
    add_name(out, name_of(person));
    if (is_plain_address(email))
        buf_printf(out, " <%s>\n", email);
    else if (plain)
        buf_printf(out, " <%.*s@" FALLBACK_DOMAIN ">\n", plain, login);
    else
        buf_puts(out, " <unknown@" FALLBACK_DOMAIN ">\n");
}

void requester_add_sentence(struct buf *out, const cJSON *person)
{
    const char *name = name_of(person), *login = json_string(person, "login", "");
    if (!name)
        return;
    buf_puts(out, "Requested by `");
    add_name(out, name);
    if (*login && !streq(login, name)) {
        buf_puts(out, "` (`");
        add_name(out, login);
        buf_puts(out, "`).\n\n");
    } else {
        buf_puts(out, "`.\n\n");
    }
}
