#include "actors/model/errors.h"

#include <ctype.h>

/* This list need not be complete. A job also recovers from an overflow that is worded differently,
 * which only costs a few more requests. */
static const char *const overflow_words[] = {"context_length_exceeded",
                                             "maximum context length",
                                             "prompt is too long",
                                             "prompt too long",
                                             "too_many_prompt_tokens",
                                             "context window",
                                             "context size",
                                             "context limit",
                                             "request_too_large",
                                             "exceeds the maximum number of tokens",
                                             "input is too long"};
static const char *const quota_words[] = {"insufficient_quota", "credit balance is too low",
                                          "billing_error", "usage limits"};
static const char *const rate_words[] = {"rate_limit", "rate limit", "throttl"};
/* policy_codes are matched against an error's code and type, and policy_words against its message
 * too. */
static const char *const policy_codes[] = {"policy",          "content_filter",    "safety",
                                           "moderation",      "guardrail",         "invalid_prompt",
                                           "data_inspection", "prohibited_content"};
static const char *const policy_words[] = {
    "usage polic",       "content polic",        "content filter",   "content management polic",
    "safety system",     "content exists risk",  "was flagged",      "usage guidelines",
    "_policy",           "policyviolation",      "policy violation", "prohibited_content",
    "sensitive content", "inappropriate content"};
/* Zhipu's error code for blocked content. */
#define SENSITIVE_CONTENT "1301"

static const cJSON *error_of(const cJSON *body)
{
    body = cJSON_IsArray(body) ? body->child : body;
    return cJSON_IsObject(json_get(body, "error")) ? json_get(body, "error") : body;
}

const char *provider_error_message(const cJSON *body)
{
    const cJSON *error = error_of(body);
    static const char *const keys[] = {"message", "Message", "error", "detail"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (cJSON_IsString(json_get(error, keys[i])))
            return json_string(error, keys[i], "");
    return "";
}

static bool mentions(const cJSON *body, const char *const *words, size_t count)
{
    const cJSON *error = error_of(body);
    const char *texts[] = {provider_error_message(body), json_string(error, "code", ""),
                           json_string(error, "type", "")};
    for (size_t i = 0; i < count * COUNT(texts); i++)
        if (strcasestr(texts[i % COUNT(texts)], words[i / COUNT(texts)]))
            return true;
    return false;
}

static bool is_policy_block(long status, const cJSON *body)
{
    const cJSON *error = error_of(body), *metadata = json_get(error, "metadata");
    const char *codes[] = {json_string(error, "code", ""), json_string(error, "type", ""),
                           json_string(json_get(error, "innererror"), "code", ""),
                           json_string(metadata, "error_type", "")};
    for (size_t i = 0; i < COUNT(codes); i++)
        for (size_t word = 0; word < COUNT(policy_codes); word++)
            if (strcasestr(codes[i], policy_codes[word]))
                return true;
    if (json_get(error, "misalignment") || json_get(metadata, "flagged_input") ||
        streq(codes[0], SENSITIVE_CONTENT))
        return true;
    /* A gateway forwards its provider's error as JSON text. */
    cJSON *inner = json_parse_text(json_string(metadata, "raw", NULL));
    bool is_block = inner && is_policy_block(status, inner);
    cJSON_Delete(inner);
    /* A status above 500 that mentions a filter means that the filter is overloaded, not that it
     * blocked the request. */
    return is_block || (status <= 500 && mentions(body, policy_words, COUNT(policy_words)));
}

static double number_after(const char *text, const char *word)
{
    const char *at = strstr(text, word);
    double number = 0;
    for (at = at ? at + strlen(word) : ""; isdigit((unsigned char)*at) || *at == ','; at++)
        if (*at != ',')
            number = number * 10 + (*at - '0');
    return number;
}

/* Returns true if the request is larger than a whole minute's allowance, so waiting cannot help. */
static bool exceeds_rate_limit(const cJSON *body)
{
    const char *message = provider_error_message(body);
    double limit = number_after(message, "Limit ");
    return strcasestr(message, "request too large") ||
           (limit > 0 && number_after(message, "Requested ") > limit);
}

static enum verdict classify_in_stream(const cJSON *body)
{
    const cJSON *error = error_of(body);
    int64_t code = json_count(error, "status_code", json_count(error, "code", 0));
    if (code == 429 || mentions(body, rate_words, COUNT(rate_words)))
        return VERDICT_PAUSE;
    if (code == 502 || code == 503 || code == 529 ||
        mentions(body, (const char *[]){"overloaded"}, 1))
        return VERDICT_OVERLOAD;
    bool is_client_error =
        (code >= 400 && code < 500) || strstr(json_string(error, "code", ""), "image") ||
        mentions(body, (const char *[]){"invalid", "authentication", "permission"}, 3);
    return is_client_error ? VERDICT_DOUBTFUL : VERDICT_RETRY;
}

/* Returns true if the request's content may have caused the error. A 403 that is not JSON comes
 * from a firewall that inspects requests. */
static bool may_be_about_content(long status, const cJSON *body)
{
    if (status == 404)
        return strcasestr(provider_error_message(body), "image") != NULL;
    if (status == 403)
        return !cJSON_IsObject(error_of(body));
    return (status == 400 || status == 415 || status == 422) &&
           !strcasestr(provider_error_message(body), "api key");
}

enum verdict provider_error_classify(long status, const cJSON *body)
{
    if (is_policy_block(status, body))
        return VERDICT_BLOCKED;
    if (status == 402 || mentions(body, quota_words, COUNT(quota_words)))
        return VERDICT_QUOTA;
    if (status == 413 || exceeds_rate_limit(body) ||
        (status != 429 && mentions(body, overflow_words, COUNT(overflow_words))))
        return VERDICT_TOO_LONG;
    if (status == 200)
        return classify_in_stream(body);
    if (status == 429)
        return VERDICT_PAUSE;
    if (status == 502 || status == 503 || status == 529)
        return VERDICT_OVERLOAD;
    if (status == 408 || status == 409 || status >= 500)
        return VERDICT_RETRY;
    return may_be_about_content(status, body) ? VERDICT_REFUSED : VERDICT_FATAL;
}

const char *provider_error_remedy(long status, const cJSON *body)
{
    if (is_policy_block(status, body))
        return "The provider's policy blocked this request, so it was not sent again. Review what "
               "the job did (`reins logs`) before you continue it with `reins send`.";
    if (provider_error_classify(status, body) == VERDICT_QUOTA)
        return "Add credit or raise the quota at the provider.";
    if (status == 403 && !strcasestr(provider_error_message(body), "key"))
        return "Access was refused: check the key and its permissions. If they are correct, the "
               "cause may "
               "be in the request, and `reins send` tries it without its newest parts.";
    if (status == 401 || status == 403 || strcasestr(provider_error_message(body), "api key"))
        return "The key was refused: check it, and that it belongs to this provider.";
    if (status == 404 || (status >= 300 && status < 400))
        return "Check the model's name and its \"url\".";
    return status >= 400 && status < 429 ? "Check the model's settings in the config." : NULL;
}
