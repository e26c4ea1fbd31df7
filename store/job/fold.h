/* The functions that apply each type of event to a job's state. Only state.c calls them. */
#pragma once
#include "store/job/state.h"

/* The max length of each list of warnings or paths in the state. */
#define MAX_NOTED 200

/* Returns true if the state has taken ownership of `data`. */
typedef bool fold_function(struct job_state *state, cJSON *data);

/* fold_lifecycle.c */
bool fold_start(struct job_state *state, cJSON *data);
bool fold_next(struct job_state *state, cJSON *data);
bool fold_limit(struct job_state *state, cJSON *data);
bool fold_warning(struct job_state *state, cJSON *data);
bool fold_publish(struct job_state *state, cJSON *data);
bool fold_end(struct job_state *state, cJSON *data);
bool fold_resume(struct job_state *state, cJSON *data);
bool fold_fork(struct job_state *state, cJSON *data);
/* Starts the limits on turns and time again, for a job that a person has given more work. */
void state_begin_round(struct job_state *state);
void state_add_warning(struct job_state *state, const char *text);

/* fold_conversation.c */
bool fold_prompt(struct job_state *state, cJSON *data);
bool fold_reply(struct job_state *state, cJSON *data);
bool fold_result(struct job_state *state, cJSON *data);
bool fold_decision(struct job_state *state, cJSON *data);
bool fold_relay(struct job_state *state, cJSON *data);
bool fold_answer(struct job_state *state, cJSON *data);
bool fold_steer(struct job_state *state, cJSON *data);
bool fold_message(struct job_state *state, cJSON *data);
bool fold_check(struct job_state *state, cJSON *data);
bool fold_tried(struct job_state *state, cJSON *data);
bool fold_recovery(struct job_state *state, cJSON *data);
bool fold_overflow(struct job_state *state, cJSON *data);
bool fold_compact_request(struct job_state *state, cJSON *data);
bool fold_compact(struct job_state *state, cJSON *data);
bool fold_model(struct job_state *state, cJSON *data);
void state_add_message(struct job_state *state, const char *from, const char *text);
void state_add_task(struct job_state *state);
void state_clear_conversation(struct job_state *state);

/* fold_rewind.c */
bool fold_rewind(struct job_state *state, cJSON *data);

/* rubric.c */
bool fold_evaluation(struct job_state *state, cJSON *data);
bool fold_verdict(struct job_state *state, cJSON *data);

/* threads.c */
bool fold_thread(struct job_state *state, cJSON *data);

/* trial.c */
bool fold_grade(struct job_state *state, cJSON *data);

/* fold_settings.c */
bool fold_settings(struct job_state *state, cJSON *data);

/* fold_workspace.c */
bool fold_base(struct job_state *state, cJSON *data);
bool fold_rebase(struct job_state *state, cJSON *data);
bool fold_changes(struct job_state *state, cJSON *data);
bool fold_saved(struct job_state *state, cJSON *data);
bool fold_commits(struct job_state *state, cJSON *data);
bool fold_secrets(struct job_state *state, cJSON *data);
void state_clear_rounds(struct job_state *state);
void vm_sync_state_free(void *value);

static inline void replace_json(cJSON **slot, cJSON *value)
{
    cJSON_Delete(*slot);
    *slot = value;
}

/* The parts of fold_changes and fold_base that are in fold_sandboxes.c. `denies_more` means that
 * the new base hides or withholds files that the old one may have had. */
void fold_sandboxes(struct job_state *state, const cJSON *data);
void fold_sandboxes_on_new_base(struct job_state *state, bool denies_more);
