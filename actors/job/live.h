/* What a job streams to its viewers: the model's text and thinking, and the output of a command or
 * the check. All of it is redacted as it passes. While nobody watches, nothing is processed, and
 * the guest sends no output. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/text.h"
#include "config/secret_stream.h"
#include "store/event_type.h"

struct job;

/* The command that is running. */
struct live_command {
    actor_id vm; /* 0 if there is no command */
    uint32_t number;
    char *call; /* its id, or NULL for the check */
    bool is_watched;
    bool is_in_setup;  /* the VM runs its "setup" first, and the output is from that */
    uint64_t received; /* the offset of the next byte from the guest */
    struct text_stream plain;
    struct secret_stream secrets;
    struct buf backlog; /* the latest text without a gap, for a viewer that comes late */
    uint64_t backlog_offset;
};

struct job_live {
    struct secret_stream text, thinking;
    struct live_command command;
};

/* `type` is EVENT_TEXT or EVENT_THINKING. */
void live_add_text(struct job *job, enum event_type type, const char *text);
/* Sends what has been held back of a reply that is complete. */
void live_finish_reply(struct job *job);
/* Drops what has been held back of a reply that was cut off. The next text has the offset 0. */
void live_forget_reply(struct job_live *live);
void live_announce_trouble(struct job *job, const char *text);

/* For the vm_run request with the id `number`. `call` is NULL for the check. */
void live_begin_command(struct job *job, actor_id vm, uint32_t number, const char *call);
/* Does nothing unless `number` is that of the running command. */
void live_end_command(struct job *job, uint32_t number, bool is_complete);
void live_on_output(void *self, struct message *note);
void live_on_backlog(void *self, struct message *request);
void live_release(struct job *job);
