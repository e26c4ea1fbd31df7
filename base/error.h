/* An error carries its cause and its remedy. Code branches on the kind, never on the text. */
#pragma once
#include "base/alloc.h"

enum error_kind {
    ERR_NONE,
    ERR_FAILED,      /* retrying would not help */
    ERR_USAGE,       /* wrong usage, config or input */
    ERR_UNAVAILABLE, /* a model, a VM or the disk is temporarily unavailable */
    ERR_CANCELLED,
    ERR_CONFLICT, /* an overlay does not apply to the project */
    ERR_NOT_FOUND,
    ERR_BUSY,      /* another process runs the job, or a mailbox is full */
    ERR_TOO_LONG,  /* the request overflows the model's window */
    ERR_GONE,      /* the actor or the VM no longer exists */
    ERR_DENIED,    /* the user lacks permission */
    ERR_AMBIGUOUS, /* a name matches several jobs */
    ERR_REFUSED,   /* a provider rejects the request as it is */
    ERR_BLOCKED,   /* a provider's content policy blocked the request */
    ERR_QUOTA,     /* the user has reached a limit that the operator set */
};

struct error {
    enum error_kind kind;
    char cause[1536];
    char remedy[512];
};

PRINTF(4)
void error_fill(struct error *err, enum error_kind kind, const char *remedy, const char *format,
                ...);
/* Fills `err` and evaluates to -1. The remedy is a sentence, or NULL. */
#define error_set(...) (error_fill(__VA_ARGS__), -1)
/* The same for a failed system call: adds errno's text, and a remedy where errno suggests one. */
PRINTF(2) void error_fill_errno(struct error *err, const char *format, ...);
#define error_errno(...) (error_fill_errno(__VA_ARGS__), -1)
/* Puts "context: " before the cause. */
PRINTF(2) void error_context(struct error *err, const char *format, ...);
PRINTF(2) void error_remedy(struct error *err, const char *format, ...);
/* Returns the cause and the remedy as one string, which the caller frees. */
char *error_text(const struct error *err);
/* Whether another program's error message says that the disk is full. */
bool error_text_is_full_disk(const char *text);
