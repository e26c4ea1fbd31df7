/* The fold of "recovery" and "overflow" events: what has been taken out of a conversation that the
 * provider refused. actors/job/turn/recovery.h decides on the steps. */
#pragma once
#include "store/job/conversation.h"

/* Anthropic accepts 100 images in a request, and Bedrock 20 MB. */
#define MAX_IMAGES 90
#define MAX_IMAGE_BYTES (15 * MIB)

enum recovery_step {
    STEP_FIELD,
    STEP_MESSAGES,
    STEP_NEW_IMAGES,
    STEP_REASONING,
    STEP_IMAGES,
    STEP_SMALLER,
    STEP_NEW_OUTPUT,
    STEP_TURNS,
    STEP_NOTES,
    STEP_ALL_MESSAGES,
    STEP_GIVE_UP,
    /* These steps are taken before a request is sent, and cannot be undone. */
    STEP_BLOCKED,
    STEP_OLD_IMAGES,
    STEP_UNWANTED_IMAGES,
    STEP_COUNT,
};

/* As the log spells them. */
extern const char *const recovery_step_names[STEP_COUNT];

struct job_state;

/* The part of a job's state that "recovery" and "overflow" events fold into. */
struct recovery {
    /* These are reset by each reply. */
    unsigned tried;   /* a bit for each step */
    unsigned shrinks; /* how often the request was made smaller */
    unsigned toggles[FIELD_COUNT];
    bool is_too_long; /* the provider has said that the request is too long */
    bool last_step_shrank;
    bool last_step_took_messages;
    size_t refused_size; /* of the first request that was refused */
    char *cause;         /* the provider's latest error message */
    /* Saved before the first step, so that the steps can be undone. */
    struct conversation original;
    size_t original_max_request_size;
    unsigned original_toggled;

    size_t suspect_size; /* a size that was refused once for no stated reason */
    unsigned failures;   /* rounds that ended on a refusal, since the last accepted reply */
    bool is_blocked;     /* by the provider's policy */
    bool has_new_messages;
};

/* The second and third are called before the entry joins the conversation. */
void recovery_apply(struct job_state *state, const cJSON *event);
void recovery_note_message(struct job_state *state, cJSON *message);
void recovery_note_reply(struct job_state *state, const cJSON *reply);
/* Undoes the steps that no reply has made final. Called when a round ends for any reason. */
void recovery_undo(struct job_state *state);
void recovery_note_new_model(struct job_state *state);
void recovery_release(struct recovery *recovery);
