/* The "closes" setting, which is the only way for a pull request to close an issue. */
#include <strings.h>

#include "actors/publish/internal.h"

#define PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
#define MAX_REFERENCE 300

int closes_check(const struct publish_job *job, struct error *err)
{
    const char *reference = job->settings.closes;
    if (!reference)
        return 0;
    const char *sign = reference + strspn(reference, PATH_CHARACTERS);
    bool has_number = *sign == '#' && sign[1] && !sign[1 + strspn(sign + 1, "0123456789")];
    bool has_repository = strchr(reference, '/');
    if (!has_number || strlen(reference) > MAX_REFERENCE || (sign > reference && !has_repository))
        return error_set(err, ERR_USAGE, "Write it as #12 or OWNER/REPOSITORY#12.",
                         "\"closes\" is not a reference to an issue");
    if (job->state.spec.repos && !has_repository)
        return error_set(err, ERR_USAGE, "Write it as OWNER/REPOSITORY#12.",
                         "\"closes\" does not say which repository has the issue");
    return 0;
}

static bool is_about(const char *reference, const struct forge *forge)
{
    size_t size = strcspn(reference, "#");
    return !size || (strlen(forge->repo) == size && !strncasecmp(reference, forge->repo, size));
}

/* Returns the host of the project's repository that has the issue, or NULL if none does. */
static char *find_host(const struct publish_job *job)
{
    const cJSON *entry;
    char *host = NULL;
    cJSON_ArrayForEach(entry, job->state.spec.repos) {
        struct forge forge = {0};
        struct error no_forge;
        if (!host &&
            forge_locate(&forge, job->request->config, json_string(entry, "repo", ""), &no_forge) ==
                0 &&
            is_about(job->settings.closes, &forge))
            host = xstrdup(forge.host);
        forge_release(&forge);
    }
    return host;
}

/* The issue's own repository closes it, or else the first on its forge. */
static const struct publish_context *find_closer(const struct publish_job *job)
{
    const struct publish_context *closer = NULL;
    for (size_t i = 0; i < job->count; i++)
        if (is_about(job->settings.closes, &job->repos[i]->forge))
            return job->repos[i];
    char *host = find_host(job);
    for (size_t i = 0; !closer && i < job->count; i++)
        if (!host || streq(host, job->repos[i]->forge.host))
            closer = job->repos[i];
    free(host);
    return closer;
}

void closes_add_sentence(struct buf *out, const struct publish_context *p)
{
    const char *reference = p->settings.closes;
    if (reference && find_closer(p->job) == p)
        buf_printf(out, "Closes %s\n\n",
                   is_about(reference, &p->forge) ? strchr(reference, '#') : reference);
}
