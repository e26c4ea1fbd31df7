/* A job's spec, as far as it comes from the command line. */
#pragma once
#include "cli/context.h"
#include "store/job/spec.h"

int spec_take_tries(cJSON *spec, const struct arguments *arguments, struct error *err);
#define EFFORT_FLAG                                                                                \
    {                                                                                              \
        "--effort", "LEVEL",                                                                       \
            "how much the model thinks: off, minimal, low, medium, high, xhigh or max"             \
    }
/* Takes a job's --usd, into a spec or a request to a server. */
int spec_take_usd(cJSON *spec, const struct arguments *arguments, struct error *err);
/* Takes --effort and the user's own instructions, into a spec or a request to a server. */
int spec_take_preferences(cJSON *spec, const struct arguments *arguments, struct error *err);
/* A task or a message from a word; "-" reads stdin. */
char *spec_read_text(const char *word, const char *what, struct error *err);

int spec_check_project_flags(const struct arguments *arguments, struct error *err);
int spec_check_apply(const cJSON *spec, const struct arguments *arguments, struct error *err);
/* Takes --agent, --model, --vm, --setup, --check and --mount, where the spec has no value yet. */
int spec_take_flags(cJSON *spec, const struct arguments *arguments, struct error *err);
/* Settles the agent and the model, checks the preset, and starts the model's actor. */
int spec_complete(cJSON *spec, struct session *session, bool priced, struct error *err);
/* The real path of a folder for results, which it makes and finds writable. */
char *spec_make_out(const char *given, struct error *err);
/* The same for --out; without that flag, *out is NULL. */
int spec_take_out(const struct arguments *arguments, char **out, struct error *err);
/* Fails for a project that is or holds the home folder, unless -C has named it. */
int spec_check_home(const cJSON *spec, const struct arguments *arguments, struct error *err);
/* The project is -C. Without it, it is the repository that the current folder is in, and the job
 * starts in that folder. */
int spec_take_folder(cJSON *spec, const struct arguments *arguments, struct error *err);
/* After the project is set. */
int spec_take_include(cJSON *spec, const struct arguments *arguments, struct error *err);
