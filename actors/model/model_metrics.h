/* The metrics of requests to providers. `model` is always a name from the config. */
#pragma once
#include "actors/model/http_attempt.h"

void model_metrics_declare(const char *model);
/* Counts an attempt that failed. `code` is as for http_attempt_evaluate. */
void model_metrics_error(const struct http_attempt *attempt, enum verdict verdict, CURLcode code);
/* Counts a request that failed for good, after any retries. */
void model_metrics_failure(const char *model, enum error_kind kind);
void model_metrics_first_token(const char *model, double seconds);
void model_metrics_reply(const char *model, double seconds);
void model_metrics_usage(const char *model, const struct usage *usage);
