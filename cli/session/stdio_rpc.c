#include "cli/session/stdio_rpc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "actors/runtime/actor.h"

#define BEHIND_BYTES MIB
/* With this much unwritten, no more input is read, since each line could add an answer. */
#define MAX_UNSENT (64 * MIB)
#define CLOSE_TIMEOUT_MS 2000

struct open_request {
    int64_t id;
    stdio_rpc_callback *done;
    void *context;
};

struct stdio_rpc {
    struct stdio_rpc_handlers handlers;
    ev_io input, output;
    int output_flags; /* as they were, since another process may share stdout */
    struct buf line, unsent;
    size_t written;   /* of `unsent` */
    bool is_skipping; /* the rest of a line that is too long */
    bool has_ended, is_output_closed;
    struct open_request *requests;
    size_t request_count;
    int64_t last_id;
};

static size_t unsent_size(const struct stdio_rpc *rpc)
{
    return rpc->unsent.size - rpc->written;
}

static void report_end(struct stdio_rpc *rpc)
{
    ev_io_stop(runtime_loop(), &rpc->input);
    if (rpc->has_ended)
        return;
    rpc->has_ended = true;
    rpc->handlers.on_end(rpc->handlers.context);
}

static void write_some(struct stdio_rpc *rpc)
{
    ssize_t size = write(STDOUT_FILENO, buf_text(&rpc->unsent) + rpc->written, unsent_size(rpc));
    if (size >= 0)
        rpc->written += (size_t)size;
    else if (errno != EAGAIN && errno != EINTR)
        rpc->is_output_closed = true;
    if (!unsent_size(rpc) || rpc->is_output_closed) {
        buf_release(&rpc->unsent);
        rpc->written = 0;
    } else if (rpc->written > unsent_size(rpc)) {
        buf_drop_front(&rpc->unsent, rpc->written);
        rpc->written = 0;
    }
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct stdio_rpc *rpc = watcher->data;
    write_some(rpc);
    if (!unsent_size(rpc))
        ev_io_stop(loop, watcher);
    if (rpc->is_output_closed)
        report_end(rpc);
    else if (!rpc->has_ended && unsent_size(rpc) < MAX_UNSENT)
        ev_io_start(loop, &rpc->input);
}

void stdio_rpc_send(struct stdio_rpc *rpc, cJSON *message)
{
    if (!rpc->is_output_closed) {
        json_print(&rpc->unsent, message);
        buf_putc(&rpc->unsent, '\n');
        ev_io_start(runtime_loop(), &rpc->output);
    }
    if (unsent_size(rpc) >= MAX_UNSENT)
        ev_io_stop(runtime_loop(), &rpc->input);
    cJSON_Delete(message);
}

void stdio_rpc_reply(struct stdio_rpc *rpc, const cJSON *id, cJSON *result)
{
    stdio_rpc_send(rpc, jsonrpc_result(id, result ? result : cJSON_CreateObject()));
}

void stdio_rpc_fail(struct stdio_rpc *rpc, const cJSON *id, int code, const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    stdio_rpc_send(rpc, jsonrpc_error(id, code, buf_text(&text)));
    buf_release(&text);
}

void stdio_rpc_notify(struct stdio_rpc *rpc, const char *method, cJSON *params)
{
    stdio_rpc_send(rpc, jsonrpc_notification(method, params));
}

int64_t stdio_rpc_ask(struct stdio_rpc *rpc, const char *method, cJSON *params,
                      stdio_rpc_callback *done, void *context)
{
    int64_t id = ++rpc->last_id;
    *PUSH(rpc->requests, rpc->request_count) = (struct open_request){id, done, context};
    stdio_rpc_send(rpc, jsonrpc_request(id, method, params));
    return id;
}

/* Returns a zeroed request if there is none with this id. */
static struct open_request take_request(struct stdio_rpc *rpc, int64_t id)
{
    for (size_t i = 0; i < rpc->request_count; i++) {
        struct open_request request = rpc->requests[i];
        if (request.id == id) {
            rpc->requests[i] = rpc->requests[--rpc->request_count];
            return request;
        }
    }
    return (struct open_request){0};
}

void stdio_rpc_forget(struct stdio_rpc *rpc, int64_t id)
{
    take_request(rpc, id);
}

bool stdio_rpc_is_behind(const struct stdio_rpc *rpc)
{
    return unsent_size(rpc) > BEHIND_BYTES;
}

static void take_response(struct stdio_rpc *rpc, const cJSON *message)
{
    struct open_request request = take_request(rpc, json_count(message, "id", 0));
    const cJSON *error = json_get(message, "error");
    const cJSON *result = cJSON_GetObjectItemCaseSensitive(message, "result");
    if (request.done)
        request.done(request.context, error ? NULL : result, error);
}

static void take_line(struct stdio_rpc *rpc)
{
    if (strspn(buf_text(&rpc->line), " \t\r\n") == rpc->line.size)
        return;
    cJSON *message = json_parse(rpc->line.data, rpc->line.size), *refusal = NULL;
    if (jsonrpc_is_response(message))
        take_response(rpc, message);
    else if (jsonrpc_check(message, &refusal))
        rpc->handlers.on_message(rpc->handlers.context, json_get(message, "id"),
                                 json_string(message, "method", ""), json_get(message, "params"));
    if (refusal)
        stdio_rpc_send(rpc, refusal);
    cJSON_Delete(message);
}

static void take_piece(struct stdio_rpc *rpc, const char *bytes, size_t size, bool ends_line)
{
    if (!rpc->is_skipping && rpc->line.size + size > MAX_RPC_LINE) {
        stdio_rpc_fail(rpc, NULL, JSONRPC_INVALID_REQUEST,
                       "The message is longer than %zu MiB. Send less at once.",
                       MAX_RPC_LINE / MIB);
        rpc->is_skipping = true;
    }
    if (!rpc->is_skipping)
        buf_add(&rpc->line, bytes, size);
    if (!ends_line)
        return;
    if (!rpc->is_skipping)
        take_line(rpc);
    buf_release(&rpc->line);
    rpc->is_skipping = false;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    struct stdio_rpc *rpc = watcher->data;
    char bytes[64 * KIB];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        take_piece(rpc, "", 0, true);
        report_end(rpc);
        return;
    }
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        take_piece(rpc, at, (size_t)((stop ? stop : end) - at), stop != NULL);
        at = stop ? stop + 1 : end;
    }
}

struct stdio_rpc *stdio_rpc_open(const struct stdio_rpc_handlers *handlers)
{
    struct stdio_rpc *rpc = NEW(struct stdio_rpc);
    rpc->handlers = *handlers;
    rpc->output_flags = fcntl(STDOUT_FILENO, F_GETFL);
    fcntl(STDOUT_FILENO, F_SETFL, rpc->output_flags | O_NONBLOCK);
    ev_io_init(&rpc->input, on_readable, STDIN_FILENO, EV_READ);
    ev_io_init(&rpc->output, on_writable, STDOUT_FILENO, EV_WRITE);
    rpc->input.data = rpc;
    rpc->output.data = rpc;
    ev_io_start(runtime_loop(), &rpc->input);
    return rpc;
}

void stdio_rpc_close(struct stdio_rpc *rpc)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    ev_io_stop(runtime_loop(), &rpc->input);
    ev_io_stop(runtime_loop(), &rpc->output);
    while (unsent_size(rpc) && poll(&output, 1, CLOSE_TIMEOUT_MS) > 0)
        write_some(rpc);
    fcntl(STDOUT_FILENO, F_SETFL, rpc->output_flags);
    buf_release(&rpc->line);
    buf_release(&rpc->unsent);
    free(rpc->requests);
    free(rpc);
}
