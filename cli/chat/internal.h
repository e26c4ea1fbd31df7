/* The state of a chat, and what its parts call of each other. */
#pragma once
#include "cli/chat/editor.h"
#include "cli/session/session.h"
#include "cli/ui/progress.h"
#include "cli/ui/style.h"
#include "store/job/rewind_points.h"

struct chat {
    const struct arguments *arguments;
    struct session *session;
    struct screen screen;
    struct editor *editor; /* NULL while the chat closes */
    struct console_sink sink;
    struct console console;
    struct progress progress;
    char *progress_status;

    cJSON *job;    /* as it was when it last stopped or was opened, or NULL */
    char *folder;  /* where the relative paths that the user types start */
    char *project; /* the folder of a new job */
    char *first_id;
    cJSON *next_params; /* what /model and /cost have set for the next message */
    struct rewind_points points;
    struct list echoed; /* messages that were printed when they were sent, and are not logged yet */
    struct list queued; /* messages for a working job, which are printed when it reads them */
    char *task;         /* until the new job has started, to offer it again after an error */
    struct list warnings_shown;
    int64_t quiet_until; /* events up to this seq are on the screen already */

    /* While the chat moves to another job or to an earlier point, entered lines wait for it. */
    bool is_moving;
    struct list held_typed, held_texts;
    double unread_since;     /* when an idle job was sent a message, until it logs anything; or 0 */
    bool has_unshown_answer; /* the job took its answer from one of its attempts */

    cJSON *approval; /* what the job waits for the user to answer, or NULL */
    /* The line was begun before the question came, so it is not the answer. */
    bool is_line_older;

    struct buf shell_log; /* the !commands since the last message, for the model */
    int commands_running;

    double work_start;  /* 0 while the job is idle */
    double quits_until; /* a second Ctrl-C before this time quits */
    bool is_interrupting;
    bool has_nothing_to_report; /* the next stop follows no work of the model */
    int sessions_closing;
    int signal;           /* that ended the chat, or 0 */
    struct error failure; /* that ended the chat */
    ev_timer tick;
    ev_signal signals[4];
};

/* chat.c */
void chat_print_error(struct chat *chat, const struct error *err);
/* A session_callback that only prints the error. */
void chat_on_call_done(void *chat, const cJSON *reply, const struct error *err);
void chat_quit(struct chat *chat);
/* Leaves the job, so that the next message starts a new one. */
void chat_start_over(struct chat *chat);
/* Follows another job. Its events up to `quiet_until` are not shown. */
void chat_open(struct chat *chat, const char *name, int64_t quiet_until);
/* The move has failed, so the lines that waited for it go back to the user. */
void chat_cancel_move(struct chat *chat);
/* Returns whether there is a job, and otherwise says that there is none. */
bool chat_needs_job(struct chat *chat);
void chat_keep_job(struct chat *chat, const cJSON *job);

/* messages.c */
void messages_send(struct chat *chat, const char *typed, const char *text);
void messages_take_event(struct chat *chat, const struct event *event, const cJSON *data);
void messages_echo(struct chat *chat, const char *text);

/* answers.c */
/* Shows what the stopped job waits for, if anything. */
void answers_ask(struct chat *chat, const cJSON *approval);
void answers_forget(struct chat *chat);
void answers_give(struct chat *chat, const char *text);
const char *answers_prompt(const struct chat *chat);
/* Returns what the status line says about how to answer. */
const char *answers_hint(const struct chat *chat);

/* report.c */
void report_stop(struct chat *chat, const cJSON *job);
void report_update_status(struct chat *chat);

/* slash_commands.c */
bool slash_is_command(const char *line);
void slash_run(struct chat *chat, const char *line);
void slash_complete(const char *start, struct list *choices);
void slash_toggle_plan_mode(struct chat *chat);

/* subcommands.c */
/* Runs `reins VERB JOB WORDS` and shows its output. `words` is split as a shell would. */
void subcommand_run(struct chat *chat, const char *verb, const char *words);
void subcommand_run_in_sandbox(struct chat *chat, const char *script);

/* rewind.c */
void rewind_undo(struct chat *chat, const char *words);
void rewind_choose(struct chat *chat, const char *words);

/* models.c */
void models_choose(struct chat *chat, const char *name);
