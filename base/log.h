/* The diagnostic log, on stderr. REINS_LOG sets its level, and REINS_LOG_FORMAT=json its format.
 *
 * Any thread may log, and logging never blocks: if stderr does not take a line, it waits in a
 * bounded buffer. Known secrets are redacted and control characters are escaped, so a message may
 * quote outside text. Prompts, file contents and command output do not belong in the log. */
#pragma once
#include "base/error.h"

enum log_level {
    LOG_OFF,
    LOG_ERROR, /* something failed, and an operator may have to act */
    LOG_WARN,  /* something failed or was refused, and reins carried on without it */
    LOG_INFO,  /* a step in the life of a server, a job or a VM */
    LOG_DEBUG, /* details, and failures that are expected in normal use */
    LOG_TRACE, /* each message between actors */
};

/* Overwrites the secrets in `bytes`. */
typedef bool log_redactor(char *bytes, size_t size);

/* Reads the environment. `fallback` is the level to use if REINS_LOG is not set. */
int log_init(enum log_level fallback, log_redactor *redact, struct error *err);
bool log_enabled(enum log_level level);

PRINTF(2) void log_write(enum log_level level, const char *format, ...);
#define log_error(...) log_write(LOG_ERROR, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)
/* Where no route or work function is running, as in a socket's callback. `key` may be NULL. */
PRINTF(3) void log_for_job(enum log_level level, const char *key, const char *format, ...);
/* For an error that is not passed on. Logs the message, then the error's cause and remedy. */
PRINTF(3) void log_failure(enum log_level level, const struct error *err, const char *format, ...);

/* Names the job that this thread's next lines are about, and returns the previous one. `key` is
 * borrowed, and may be NULL. The actor runtime does this around each route and each work function,
 * so only code that handles several jobs at once needs to. */
const char *log_set_job(const char *key);
const char *log_current_job(void);

/* Writes as many waiting lines as stderr takes at once. Returns true if some are left. */
bool log_flush(void);
/* Before exit: writes the waiting lines, for as long as stderr keeps taking them. */
void log_finish(void);
