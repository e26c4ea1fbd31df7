/* What the files of `reins acp` share. turn.c describes the course of a prompt. */
#pragma once
#include "actors/runtime/actor.h"
#include "cli/acp/editor_tools.h"
#include "cli/session/session.h"
#include "cli/session/stdio_rpc.h"
#include "store/job/usage.h"

#define ACP_NOT_FOUND (-32002)

struct acp {
    const struct arguments *arguments;
    struct actor *self;
    struct stdio_rpc *rpc;
    struct map threads;  /* by session id */
    size_t open_count;   /* the connection, and the threads and lists that are not freed yet */
    bool is_initialized; /* the editor has sent `initialize` */
    bool has_forms;      /* it can show a form */
    bool has_ended;      /* it has gone */
};

enum opening { OPEN_NEW, OPEN_LOAD, OPEN_RESUME };

/* A job also stops after these slash commands, with the status of its last work. */
enum turn_kind { TURN_WORK, TURN_UNDO, TURN_COMPACT };

/* A call of the model that has no result yet. */
struct shown_call {
    char *id;
    char *tool; /* NULL for the check */
    cJSON *arguments;
    struct buf output;     /* the end of what it has printed */
    int64_t output_offset; /* of the next piece */
    bool is_running, has_unsent_output;
    bool is_in_setup;     /* the output is from the VM's "setup" */
    bool was_asked_of_us; /* a call to the editor's tool, which nobody has started */
};

/* The message that is being sent in chunks. */
struct chunks {
    char prefix[9]; /* of message ids */
    size_t number;
    const char *kind;         /* its "sessionUpdate", or NULL between messages */
    struct buf streamed;      /* the text of the reply so far */
    bool has_thought;         /* the reply's thinking came live */
    struct list own_messages; /* prompts that the editor has shown, and the log has not */
};

/* What the job waits for, or last waited for. */
struct approval {
    char *id; /* NULL if there is none */
    cJSON *arguments;
    char *call;          /* the id of the tool call that shows it */
    bool has_own_call;   /* that call is not one of the job's */
    bool awaits_message; /* the next prompt is the answer */
    struct error error;  /* why the answer was refused, if its kind is set */
};

/* An ACP session. The name keeps it apart from the struct session that it translates. */
struct thread {
    struct acp *acp;
    char *id;
    struct session *session;
    struct editor_tools *tools;
    /* As the editor spells them: its folder, the project's top, and where the model starts. */
    char *cwd, *root, *start;
    char *workspace; /* the project's path on the VM */

    enum opening opening;
    cJSON *open_request; /* its id, until it is answered */
    int64_t history_end; /* the seq of the last event from before it was opened */
    bool was_unfinished; /* the job had not ended by then */
    bool was_waiting;    /* it waited for an answer */
    bool is_shown_in_plan_mode;
    cJSON *close_request; /* its id, while the turn is being cancelled */
    bool is_closing;

    cJSON *prompts; /* the ids of those that wait for the end of the turn */
    bool is_cancelled;
    enum turn_kind turn_kind;
    char *model; /* from /model, until the job has taken it */
    const char *stop_reason;
    struct error call_error;   /* of a message or a cancel, if its kind is set */
    bool was_cut, was_refused; /* the last reply */

    struct approval approval;
    /* Our request to the editor: its id or 0, and what gets the answer. */
    int64_t question;
    stdio_rpc_callback *on_answer;

    struct pending_apply *apply;
    bool always_applies;

    struct chunks chunks;
    struct shown_call *calls;
    size_t call_count;
    int64_t seq; /* of the last logged event */
    ev_timer output_timer;
    struct usage usage;
    struct map warnings; /* those that have been shown */
};

/* acp.c */
void acp_fail(struct acp *acp, const cJSON *id, const struct error *err);
/* Call this when something that open_count counts is freed. */
void acp_count_closed(struct acp *acp);

/* list.c */
void list_sessions(struct acp *acp, const cJSON *id, const cJSON *params);

/* thread.c: opening and closing. */
void thread_open(struct acp *acp, enum opening opening, const cJSON *id, const cJSON *params);
/* Answers the request that opened it, if that still waits. */
void thread_finish_opening(struct thread *thread);
void thread_fail_opening(struct thread *thread, const struct error *err);
/* The job is left as it is. The thread is freed later. */
void thread_close(struct thread *thread);
/* `start` is the model's first folder within the project, or NULL. */
void thread_set_start(struct thread *thread, const char *start);
void thread_set_mode(struct thread *thread, const cJSON *id, const cJSON *params);
/* Tells the editor if the mode has changed. */
void thread_report_mode(struct thread *thread);

/* turn.c */
void turn_prompt(struct thread *thread, const cJSON *id, const cJSON *params);
/* Makes a prompt wait for the end of the turn. An earlier turn that is being cancelled, or has only
 * its changes left to offer, ends first. */
void turn_join(struct thread *thread, const cJSON *id);
/* The callback for a session_call whose failure ends the turn. */
void turn_on_called(void *context, const cJSON *reply, const struct error *err);
void turn_cancel(struct thread *thread);
bool turn_is_active(const struct thread *thread);
void turn_on_stopped(void *context, const cJSON *job, const struct error *err);
/* Answers the waiting prompts. `err` is NULL unless the turn has failed. */
void turn_finish(struct thread *thread, const struct error *err);
/* Sends a request that the turn waits for. There is one at a time. */
void turn_ask(struct thread *thread, const char *method, cJSON *params, stdio_rpc_callback *done);
void turn_withdraw_question(struct thread *thread);

/* prompt.c: returns a prompt's blocks as {"text", "images"?}. */
cJSON *prompt_to_message(const struct thread *thread, const cJSON *blocks, struct error *err);

/* commands.c: slash commands. */
void commands_announce(struct thread *thread);
/* Returns false if the text is no command. Otherwise the prompt gets its answer. */
bool commands_run(struct thread *thread, const cJSON *id, const char *text);

/* approvals.c */
void approvals_ask(struct thread *thread, const cJSON *approval);
/* Answers the model's question with a prompt's message, and takes ownership of that. */
void approvals_answer_with(struct thread *thread, cJSON *message);
/* Drops the approval, because the job no longer waits for it. */
void approvals_forget(struct thread *thread);
/* Returns the params of a permission request, and takes ownership of `call`. */
cJSON *permission_new(cJSON *call);
void permission_add_option(cJSON *params, const char *id, const char *kind, const char *name);
/* Returns the id of the chosen option, or "". */
const char *permission_choice(const cJSON *result);
bool permission_is_cancelled(const cJSON *result);

/* apply.c: each of these ends the turn in the end. */
enum apply_purpose {
    APPLY_FINISHED,   /* asks, unless the user has said "always" */
    APPLY_UNFINISHED, /* always asks */
    APPLY_REQUESTED,  /* the user has typed /apply */
    APPLY_SHOW,       /* only shows the diffs */
    APPLY_MENTION,    /* only says that there are changes */
};
void apply_begin(struct thread *thread, enum apply_purpose purpose);
bool apply_is_writing(const struct thread *thread);
/* Lets the turn end without it. If it is writing files, it finishes and reports by itself. */
void apply_abandon(struct thread *thread);

/* events.c: the job's events as updates. */
void events_on_event(void *context, const struct event *event, const cJSON *data);
/* Shows a warning once. `text` may be NULL. */
void events_warn(struct thread *thread, const char *text);

/* updates.c: builds and sends session/update. */
cJSON *update_new(const char *kind);
/* Takes ownership of `update`. */
void update_send(struct thread *thread, cJSON *update);
/* These add to the current message, or start one if that is of another kind. The first takes
 * ownership of `block`. */
void update_block(struct thread *thread, const char *kind, cJSON *block);
void update_chunk(struct thread *thread, const char *kind, const char *text);
/* A paragraph from reins itself. */
PRINTF(2) void update_notice(struct thread *thread, const char *format, ...);
/* With NULL for `kind`, it is the "toolCall" of a permission request. */
cJSON *update_new_call(const char *kind, const char *id, const char *status);
/* Adds the text as a Markdown code block. */
void content_fence(struct buf *out, const char *text);
/* These add to a tool call's "content" and "locations". */
void content_add_markdown(cJSON *call, const char *text);
void content_add_code(cJSON *call, const char *text);
void content_add_diff(cJSON *call, const char *path, const char *old, const char *new);
void content_add_location(cJSON *call, const char *path, int64_t line);

/* calls.c: the state of the tool calls that the editor shows. */
void calls_init(struct thread *thread);
/* `part` is a call in a reply. */
void calls_add(struct thread *thread, const cJSON *part);
struct shown_call *calls_find(const struct thread *thread, const char *id);
void calls_start(struct thread *thread, const char *id);
void calls_add_output(struct thread *thread, const cJSON *data);
void calls_finish(struct thread *thread, const cJSON *result);
void calls_finish_check(struct thread *thread, const cJSON *check);
/* Marks the open calls as failed, because the job has ended. */
void calls_fail_all(struct thread *thread);
void calls_release(struct thread *thread);

/* describe.c: what a call looks like in the editor. */
/* Sets its title, kind, locations, input and content. */
void describe_call(const struct thread *thread, cJSON *call, const char *tool,
                   const cJSON *arguments);
/* Adds only the content: its diffs, or its plan. */
void describe_content(const struct thread *thread, cJSON *call, const char *tool,
                      const cJSON *arguments);
