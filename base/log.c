#include "base/log.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "base/json.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/visible.h"

#define MAX_MESSAGE_BYTES 3000
#define MAX_BACKLOG_BYTES (4 * MIB)
#define EXIT_TIMEOUT_MS 2000

static const char *const level_names[] = {
    [LOG_OFF] = "off",   [LOG_ERROR] = "error", [LOG_WARN] = "warn",
    [LOG_INFO] = "info", [LOG_DEBUG] = "debug", [LOG_TRACE] = "trace"};

/* These are set before there are threads. */
static enum log_level max_level;
static bool is_json;
static log_redactor *redact_secrets;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buf backlog;
static size_t dropped_lines;

static _Thread_local const char *current_job;

static int read_level(const char *name, struct error *err)
{
    for (enum log_level level = 0; level < COUNT(level_names); level++) {
        if (strcasecmp(name, level_names[level]) == 0) {
            max_level = level;
            return 0;
        }
    }
    return error_set(err, ERR_USAGE, "Set it to off, error, warn, info, debug or trace.",
                     "REINS_LOG is \"%.40s\", which is not a log level", name);
}

int log_init(enum log_level fallback, log_redactor *redact, struct error *err)
{
    const char *level = getenv("REINS_LOG");
    const char *format = getenv("REINS_LOG_FORMAT");
    redact_secrets = redact;
    is_json = format && strcasecmp(format, "json") == 0;
    if (format && *format && !is_json && strcasecmp(format, "text") != 0)
        return error_set(err, ERR_USAGE, "Set it to text or json.",
                         "REINS_LOG_FORMAT is \"%.40s\", which is not a log format", format);
    if (level && *level)
        return read_level(level, err);
    max_level = fallback;
    return 0;
}

bool log_enabled(enum log_level level)
{
    return level <= max_level;
}

const char *log_set_job(const char *key)
{
    const char *previous = current_job;
    current_job = key;
    return previous;
}

const char *log_current_job(void)
{
    return current_job;
}

/* Secrets are redacted first, since cutting or escaping one would hide it from the search. */
static char *make_safe(const char *text)
{
    char *redacted = xstrdup(text);
    struct buf visible = {0}, capped = {0}, line = {0};
    redact_secrets(redacted, strlen(redacted));
    visible_text(&visible, redacted);
    text_cap(&capped, buf_text(&visible), visible.size, MAX_MESSAGE_BYTES);
    for (const char *at = buf_text(&capped); *at; at++) {
        if (*at == '\n' && !is_json)
            buf_puts(&line, "\\n");
        else
            buf_putc(&line, *at);
    }
    free(redacted);
    buf_release(&visible);
    buf_release(&capped);
    return buf_detach(&line);
}

static void add_time(struct buf *out)
{
    struct timespec now;
    struct tm utc;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &utc));
    buf_printf(out, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

static void add_line(struct buf *out, enum log_level level, const char *job, const char *message)
{
    if (!is_json) {
        add_time(out);
        buf_printf(out, " %-5s ", level_names[level]);
        if (job)
            buf_printf(out, "job=%s ", job);
        buf_printf(out, "%s\n", message);
        return;
    }
    buf_puts(out, "{\"time\":\"");
    add_time(out);
    buf_printf(out, "\",\"level\":\"%s\",\"job\":", level_names[level]);
    if (job)
        json_quote(out, job);
    else
        buf_puts(out, "null");
    buf_puts(out, ",\"message\":");
    json_quote(out, message);
    buf_puts(out, "}\n");
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. Writes end with a line where
 * they can, so that other output to stderr does not land inside one. */
static size_t size_of_next_write(const char *bytes, size_t size)
{
    const char *newline = memrchr(bytes, '\n', MIN(size, PIPE_BUF));
    return newline ? (size_t)(newline + 1 - bytes) : MIN(size, PIPE_BUF);
}

/* The caller holds the lock. O_NONBLOCK is not used, since other processes share the file. */
static void write_backlog(int timeout_ms)
{
    struct pollfd ready = {.fd = STDERR_FILENO, .events = POLLOUT};
    size_t done = 0;
    while (done < backlog.size && poll(&ready, 1, timeout_ms) > 0) {
        const char *next = backlog.data + done;
        ssize_t written = write(STDERR_FILENO, next, size_of_next_write(next, backlog.size - done));
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        /* After any other error, such as a closed pipe, nobody can get these lines. */
        done = written < 0 ? backlog.size : done + (size_t)written;
    }
    if (done)
        buf_drop_front(&backlog, done);
}

static void report_dropped_lines(void)
{
    if (!dropped_lines || backlog.size >= MAX_BACKLOG_BYTES / 2)
        return;
    char *message =
        xformat("dropped %zu log lines, because stderr was not being read", dropped_lines);
    add_line(&backlog, LOG_WARN, NULL, message);
    dropped_lines = 0;
    free(message);
}

METRIC(logged_errors, .name = "reins_log_errors_total", .help = "Lines logged at the level error.");

static void write_line(enum log_level level, const char *key, const char *text)
{
    if (level == LOG_ERROR)
        metric_count(&logged_errors);
    /* A job has secrets of its own. */
    const char *previous = log_set_job(key);
    char *message = make_safe(text);
    log_set_job(previous);
    char *job = key ? make_safe(key) : NULL;
    pthread_mutex_lock(&lock);
    report_dropped_lines();
    if (backlog.size < MAX_BACKLOG_BYTES)
        add_line(&backlog, level, job, message);
    else
        dropped_lines++;
    write_backlog(0);
    pthread_mutex_unlock(&lock);
    free(message);
    free(job);
}

/* Keeps errno, so that a caller can log before it reports a failed system call. */
__attribute__((format(printf, 4, 0))) static void
write_formatted(enum log_level level, const char *key, const struct error *err, const char *format,
                va_list arguments)
{
    int saved_errno = errno;
    struct buf text = {0};
    buf_vprintf(&text, format, arguments);
    if (err) {
        char *cause = error_text(err);
        buf_printf(&text, ": %s", cause);
        free(cause);
    }
    write_line(level, key, buf_text(&text));
    buf_release(&text);
    errno = saved_errno;
}

void log_write(enum log_level level, const char *format, ...)
{
    if (!log_enabled(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_formatted(level, current_job, NULL, format, arguments);
    va_end(arguments);
}

void log_for_job(enum log_level level, const char *key, const char *format, ...)
{
    if (!log_enabled(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_formatted(level, key, NULL, format, arguments);
    va_end(arguments);
}

void log_failure(enum log_level level, const struct error *err, const char *format, ...)
{
    if (!log_enabled(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_formatted(level, current_job, err, format, arguments);
    va_end(arguments);
}

static bool flush_within(int timeout_ms)
{
    if (max_level == LOG_OFF)
        return false;
    pthread_mutex_lock(&lock);
    write_backlog(timeout_ms);
    report_dropped_lines();
    write_backlog(timeout_ms);
    bool has_more = backlog.size;
    pthread_mutex_unlock(&lock);
    return has_more;
}

bool log_flush(void)
{
    return flush_within(0);
}

void log_finish(void)
{
    flush_within(EXIT_TIMEOUT_MS / 2);
}
