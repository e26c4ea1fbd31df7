/* What a client says of the git checkout that it has uploaded. */
#pragma once
#include "base/json.h"
#include "config/job_spec.h"

/* Sets the spec's "start" and "upload". `checkout` may be NULL. Nothing in it can name a
 * file on the server or a program for git to run. */
int upload_checkout_to_spec(const cJSON *checkout, struct job_spec *spec, struct error *err);
