/* Translates a job's log to the API's events. Listing and streaming both use it, so they agree, and
 * an event's id depends only on the job and on the event's place in the log.
 *
 * A translator needs the log from the last "request" event on, so it can begin anywhere. */
#pragma once
#include "store/store.h"

/* Takes ownership of the event. */
typedef void translated_function(void *context, cJSON *event);

struct translator {
    char *key;
    translated_function *emit; /* NULL while it catches up */
    void *context;
    bool previews_text, previews_thinking;
    cJSON *thread; /* {"job", "name", "kind"} for a thread's own events, or NULL */

    const struct event *event; /* the one that is being translated */
    int64_t request;           /* the seq of the open "request" event, or 0 */
    cJSON *calls;              /* those of the turn that have no result yet, by id */
    size_t text_previewed;     /* bytes; SIZE_MAX once a piece has been missed */
    bool has_thinking_preview;
    char *last_text;    /* of a child thread's replies, or NULL */
    bool continues;     /* the job has ended with a message waiting, so the session still runs */
    bool is_terminated; /* what the job logs afterwards is only its cleanup */
};

/* Reads what the events after `seq` depend on. Blocks. */
int translator_start(struct translator *translator, struct store *store, int64_t seq,
                     struct error *err);
/* Takes a logged or a live event. It is an event_function. */
void translator_add(void *translator, const struct event *event);
void translator_release(struct translator *translator);

/* For the translator's own files. */
/* Returns a new event for the one that is being translated. Each `label` is used once for that. */
cJSON *translator_new_event(const struct translator *translator, const char *type,
                            const char *label);
void translator_emit(struct translator *translator, cJSON *event);
/* Returns a list of content blocks with this text. */
cJSON *translator_text_blocks(const char *text);
/* Returns the "model_usage" of a span. */
cJSON *translator_model_usage(const cJSON *usage);

/* call_events.c */
void call_events_on_reply(struct translator *translator, const cJSON *reply);
void call_events_on_decision(struct translator *translator, const cJSON *decision);
void call_events_on_answer(struct translator *translator, const cJSON *answer);
void call_events_on_result(struct translator *translator, const cJSON *result);
/* Announces a waiting call from a "thread" event. `thread` is the thread's id, or NULL. */
void call_events_cross_post(struct translator *translator, const cJSON *entry, const char *thread);

/* thread_events.c */
bool thread_events_is_child(const struct translator *translator);
void thread_events_on_thread(struct translator *translator, const cJSON *thread);
void thread_events_on_start(struct translator *translator, const cJSON *start);
/* For a message to a child thread. */
void thread_events_on_message(struct translator *translator, const char *text);
/* These two do nothing on a session's stream. */
void thread_events_on_resume(struct translator *translator);
void thread_events_on_end(struct translator *translator, const cJSON *end);

/* outcome_events.c */
void outcome_events_on_evaluation(struct translator *translator, const cJSON *evaluation);
void outcome_events_on_verdict(struct translator *translator, const cJSON *verdict);

/* status_events.c */
bool status_events_is_rescheduled(const cJSON *end);
/* Sets "stop_reason" and "stop_details". */
void status_events_set_stop_reason(const struct translator *translator, cJSON *event,
                                   const cJSON *end);
/* A repository that could not be cloned is a session.error that does not stop the session. */
void status_events_on_base(struct translator *translator, const cJSON *base);
void status_events_on_resume(struct translator *translator, const cJSON *resume);
void status_events_on_end(struct translator *translator, const cJSON *end);
/* A warning with an "error" ({"type", ...}) is a session.error that does not stop the session. */
void status_events_on_warning(struct translator *translator, const cJSON *warning);
