/* Decides which requests may carry an entry of "secrets". The broker and the tools both use it. */
#pragma once
#include "base/json.h"

bool secret_allows_header(const cJSON *secret, const char *name);
bool secret_allows_method(const cJSON *secret, const char *method);
bool secret_allows_path(const cJSON *secret, const char *path_and_query);
/* Like secret_allows_path, for the path that libcurl would send for this URL. */
bool secret_allows_url(const cJSON *secret, const char *url);
