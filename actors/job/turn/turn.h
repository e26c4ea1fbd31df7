/* Asking the model for its next turn, or for a summary when the conversation has grown too long.
 * refusals.c and reload_conversation.c are part of this, and share its state. */
#pragma once
#include "actors/job/turn/compaction.h"
#include "actors/job/turn/recovery.h"
#include "actors/runtime/actor.h"

struct job;

struct job_turn {
    /* The next request. It is kept between turns, so that nothing is serialized twice. The model's
     * actor has it while a request is open. */
    struct request body;
    size_t body_rewrites;            /* the state's `rewrites` when the body was begun */
    struct shrink shrink;            /* SHRINK_TO_SUMMARY while the open request is for a summary */
    struct refused_request *refusal; /* of the last request, until recovery has acted on it */
    unsigned empty_summaries;        /* in a row */
    struct list failed_models;       /* that were unavailable since the last reply */
    double asked_at;
    bool is_clock_stopped; /* in a trial, from a failed attempt until the reply */
};

/* Sends the request, or first takes one step that has to come before that. */
void turn_ask_model(struct job *job);
/* The same for the summary that a person has asked for. */
void turn_compact(struct job *job);
void turn_on_model_event(void *self, struct message *note);
void turn_on_model_reply(void *self, struct message *reply);
/* For a job whose process was killed. If its log shows that it was waiting for the model, records
 * an estimate of what that request cost, since the provider charges for it. */
void turn_count_interrupted_request(struct job *job);
bool turn_model_accepts_images(const struct job_turn *turn);
/* Leaves the struct zeroed. */
void turn_release(struct job_turn *turn);
