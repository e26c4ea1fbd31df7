#include "store/job_key.h"

static enum job_key_kind kind_of(const char *text)
{
    if (*text == '/')
        return JOB_KEY_NO_JOB;
    if (!strchr(text, '/'))
        return JOB_KEY_LOCAL;
    return *text == '@' ? JOB_KEY_OWNED : JOB_KEY_LOCAL_BATCH_LINE;
}

struct job_key job_key_parse(const char *text)
{
    const char *slash = strchr(text, '/');
    struct job_key key = {
        .kind = kind_of(text), .id = slash ? slash + 1 : text, .root_size = strcspn(text, "~")};
    key.is_subagent = text[key.root_size] != '\0';
    if (key.kind == JOB_KEY_OWNED) {
        key.account = text + 1;
        key.account_size = strcspn(key.account, "/");
    }
    return key;
}

const char *job_id_of(const char *key)
{
    return job_key_parse(key).id;
}

char *job_account_of(const char *key)
{
    struct job_key parsed = job_key_parse(key);
    return parsed.account ? xmemdup(parsed.account, parsed.account_size) : NULL;
}

char *job_key_root(const char *key)
{
    return xmemdup(key, job_key_parse(key).root_size);
}

char *job_key_for_user(const char *account, const char *id)
{
    return xformat("@%s/%s", account, id);
}

char *job_key_for_batch_line(const char *batch_key, const char *line_id)
{
    bool is_owned = job_key_parse(batch_key).kind == JOB_KEY_OWNED;
    return xformat("%s%c%s", batch_key, is_owned ? '-' : '/', line_id);
}

static char *child_key(const char *parent, int64_t attempt, const char *kind, uint32_t number)
{
    if (attempt > 1)
        return xformat("%s~%lld.%s%u", parent, (long long)attempt, kind, number);
    return xformat("%s~%s%u", parent, kind, number);
}

char *job_key_for_subagent(const char *parent, int64_t attempt, bool is_try, uint32_t number)
{
    return child_key(parent, attempt, is_try ? "try" : "", number);
}

char *job_key_for_grader(const char *parent, int64_t attempt, uint32_t number)
{
    return child_key(parent, attempt, "grader", number);
}

bool job_key_suffix_is_valid(const char *suffix)
{
    return !suffix[strspn(suffix, "~.0123456789"
                                  "try"
                                  "grader")];
}
