/* A job's key is its name in the store. Its form says what kind of job it is:
 *
 *   ID            a job of the operator
 *   BATCH/ID      a line of one of the operator's batches
 *   @ACCOUNT/ID   a job of a server's user; for a batch's line the id is BATCH-LINE
 *   KEY~SUFFIX    a subagent of the job KEY
 *
 * Only this module takes keys apart or puts them together. */
#pragma once
#include "base/alloc.h"

enum job_key_kind {
    JOB_KEY_LOCAL,
    JOB_KEY_LOCAL_BATCH_LINE,
    JOB_KEY_OWNED,
    JOB_KEY_NO_JOB, /* it begins with "/", and names another holder of locks or VMs */
};

/* It points into the text that was parsed. */
struct job_key {
    enum job_key_kind kind;
    const char *account; /* for JOB_KEY_OWNED; it is not terminated */
    size_t account_size;
    const char *id;   /* a subagent's includes its suffix */
    size_t root_size; /* the length of the top-level job's key */
    bool is_subagent;
};

struct job_key job_key_parse(const char *text);

/* Returns the part of the key that is the job's id. */
const char *job_id_of(const char *key);
/* Returns a copy of the account in a key, or NULL for a job with no owner. */
char *job_account_of(const char *key);
/* Returns the key of a subagent's top-level job, or a copy of `key` if it is not a subagent's. */
char *job_key_root(const char *key);

char *job_key_for_user(const char *account, const char *id);
char *job_key_for_batch_line(const char *batch_key, const char *line_id);
/* `attempt` is the parent's. `is_try` is for one of the attempts of --tries. */
char *job_key_for_subagent(const char *parent, int64_t attempt, bool is_try, uint32_t number);
char *job_key_for_grader(const char *parent, int64_t attempt, uint32_t number);
/* Whether `suffix` could be what follows the top-level job's key in a subagent's, or is empty. */
bool job_key_suffix_is_valid(const char *suffix);
