#include "store/audit.h"

#include "actors/service/internal.h"

#define MAX_PAGE 1000
#define MAX_TIME 253402300800 /* the year 10000 */

int op_list_audit(struct service_call *call, struct error *err)
{
    struct audit_filter filter = {.job = param_text(call, "job"),
                                  .who = param_text(call, "who"),
                                  .what = param_text(call, "what"),
                                  .text = param_text(call, "text"),
                                  .before = INT64_MAX,
                                  .until = MAX_TIME,
                                  .max = MAX_PAGE};
    if (param_count(call, "after", 0, INT64_MAX, &filter.after, err) < 0 ||
        param_count(call, "before", 0, INT64_MAX, &filter.before, err) < 0 ||
        param_count(call, "since", 0, MAX_TIME, &filter.since, err) < 0 ||
        param_count(call, "until", 0, MAX_TIME, &filter.until, err) < 0 ||
        param_count(call, "limit", 1, MAX_PAGE, &filter.max, err) < 0 ||
        param_flag(call, "newest", &filter.newest_first, err) < 0 ||
        audit_seal(call->store, err) < 0)
        return -1;
    return audit_list(call->store, call->caller.user, &filter,
                      json_set(call->reply, "entries", cJSON_CreateArray()), err);
}

/* A broken chain is an answer, not a failure of the server. */
int op_verify_audit(struct service_call *call, struct error *err)
{
    const char *given = param_text(call, "head");
    struct audit_summary summary = {0};
    struct hash earlier;
    if (given && !hash_parse(given, &earlier))
        return error_set(err, ERR_USAGE, "Give the 64 hex digits that `audit verify` printed.",
                         "\"%.100s\" is not a head", given);
    if (audit_seal(call->store, err) < 0 ||
        (audit_verify(call->store, given ? &earlier : NULL, &summary, err) < 0 &&
         !summary.is_broken))
        return -1;
    json_set_bool(call->reply, "whole", !summary.is_broken);
    if (summary.is_broken) {
        json_set_string(call->reply, "problem", err->cause);
        json_set_string(call->reply, "remedy", err->remedy);
    } else {
        json_set_number(call->reply, "entries", (double)summary.entries);
        json_set_string(call->reply, "head", hash_hex(&summary.head).text);
    }
    return 0;
}
