#include "actors/model/model_metrics.h"

#include "base/metrics.h"

METRIC(errors, .name = "reins_model_errors_total", .help = "Attempts that failed.",
       .labels = {
           {.name = "model"},
           {.name = "kind",
            .values = METRIC_VALUES("connection", "timeout", "server", "overloaded", "rate_limit",
                                    "quota", "auth", "config", "too_long", "refused", "blocked")}});
METRIC(failures, .name = "reins_model_failures_total",
       .help = "Requests that were given up because of the provider or the config.",
       .labels = {{.name = "model"}});
METRIC(first_token_time, .name = "reins_model_first_token_seconds", .type = METRIC_HISTOGRAM,
       .help = "Time from the start of an attempt until its reply begins.",
       .labels = {{.name = "model"}}, .bounds = {0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120});
METRIC(reply_time, .name = "reins_model_reply_seconds", .type = METRIC_HISTOGRAM,
       .help = "Duration of the attempts that succeeded.", .labels = {{.name = "model"}},
       .bounds = {0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600});
METRIC(tokens, .name = "reins_model_tokens_total", .is_for_admins = true,
       .help = "Tokens, also those of attempts that failed. Each counts under one type.",
       .labels = {{.name = "model"},
                  {.name = "type",
                   .values = METRIC_VALUES("input", "cache_read", "cache_write", "output")}});
METRIC(cost, .name = "reins_model_usd_total", .is_for_admins = true,
       .help = "Dollars spent, at the prices in the config.", .labels = {{.name = "model"}});

void model_metrics_declare(const char *model)
{
    struct metric *all[] = {&errors, &failures, &first_token_time, &reply_time, &tokens, &cost};
    for (size_t i = 0; i < COUNT(all); i++)
        metric_declare(all[i], model);
}

static const char *kind_of(const struct http_attempt *attempt, enum verdict verdict, CURLcode code)
{
    static const char *const kinds[] = {
        [VERDICT_RETRY] = "server",        [VERDICT_DOUBTFUL] = "refused",
        [VERDICT_OVERLOAD] = "overloaded", [VERDICT_PAUSE] = "rate_limit",
        [VERDICT_QUOTA] = "quota",         [VERDICT_TOO_LONG] = "too_long",
        [VERDICT_REFUSED] = "refused",     [VERDICT_BLOCKED] = "blocked",
        [VERDICT_FATAL] = "config"};
    if (!http_attempt_reached_server(attempt))
        return "connection";
    if (http_attempt_is_unauthorized(attempt))
        return "auth";
    if (verdict == VERDICT_RETRY && code != CURLE_OK && !attempt->reply.error)
        return code == CURLE_OPERATION_TIMEDOUT ? "timeout" : "connection";
    return kinds[verdict];
}

void model_metrics_error(const struct http_attempt *attempt, enum verdict verdict, CURLcode code)
{
    metric_count(&errors, attempt->endpoint->model.name, kind_of(attempt, verdict, code));
}

void model_metrics_failure(const char *model, enum error_kind kind)
{
    if (kind == ERR_UNAVAILABLE || kind == ERR_FAILED)
        metric_count(&failures, model);
}

void model_metrics_first_token(const char *model, double seconds)
{
    metric_observe(&first_token_time, seconds, model);
}

void model_metrics_reply(const char *model, double seconds)
{
    metric_observe(&reply_time, seconds, model);
}

void model_metrics_usage(const char *model, const struct usage *usage)
{
    int64_t uncached = MAX(usage->input - usage->cached - usage->written, 0);
    metric_add(&tokens, (double)uncached, model, "input");
    metric_add(&tokens, (double)usage->cached, model, "cache_read");
    metric_add(&tokens, (double)usage->written, model, "cache_write");
    metric_add(&tokens, (double)usage->output, model, "output");
    metric_add(&cost, usage->usd, model);
}
