#include "cli/session/request.h"

#include "actors/runtime/actor.h"
#include "cli/session/child.h"
#include "cli/session/worker.h"

#define MAX_STDERR (64 * KIB)

struct worker_request {
    struct request_handlers handlers;
    struct child *child;
    bool is_command, is_interrupted;
    struct buf out, errors;
    cJSON *reply;
    struct error err;
    ev_timer finish; /* so that on_done is never called from within another call */
};

void worker_request_abandon(struct worker_request *request)
{
    if (!request)
        return;
    ev_timer_stop(runtime_loop(), &request->finish);
    child_free(request->child);
    buf_release(&request->out);
    buf_release(&request->errors);
    cJSON_Delete(request->reply);
    free(request);
}

static void on_finish(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    struct worker_request *request = timer->data;
    struct request_handlers handlers = request->handlers;
    struct error err = request->err;
    cJSON *reply = request->reply;
    request->reply = NULL;
    worker_request_abandon(request);
    handlers.on_done(handlers.context, reply, reply ? NULL : &err);
    cJSON_Delete(reply);
}

static void finish_soon(struct worker_request *request)
{
    ev_timer_start(runtime_loop(), &request->finish);
}

static void pass_on_event(struct worker_request *request, const cJSON *sent)
{
    struct event event = {.seq = json_count(sent, "seq", 0),
                          .time = json_number(sent, "time", 0),
                          .type = event_type_parse(json_string(sent, "type", ""))};
    if (request->handlers.on_event)
        request->handlers.on_event(request->handlers.context, &event, json_get(sent, "data"));
}

/* A worker may take a while to exit after its last line, so that line ends the request. */
static void take_line(struct worker_request *request, const char *text, size_t size)
{
    cJSON *line = json_parse(text, size);
    const cJSON *error = json_get(line, "error");
    if (json_get(line, "event"))
        pass_on_event(request, json_get(line, "event"));
    if (error)
        error_fill(&request->err, (enum error_kind)json_count(error, "kind", ERR_FAILED),
                   json_string(error, "remedy", NULL), "%s", json_string(error, "cause", ""));
    if (json_get(line, "reply") && !request->reply)
        request->reply = cJSON_DetachItemFromObjectCaseSensitive(line, "reply");
    if (error || request->reply)
        finish_soon(request);
    cJSON_Delete(line);
}

static void take_notice(struct worker_request *request, const char *text, size_t size)
{
    char *line = xmemdup(text, size);
    if (request->handlers.on_notice)
        request->handlers.on_notice(request->handlers.context, line);
    free(line);
}

/* Adds the bytes, and takes each line that they complete. */
static void split_lines(struct worker_request *request, struct buf *text, const char *bytes,
                        size_t size, void (*take)(struct worker_request *, const char *, size_t))
{
    size_t start = 0, searched = text->size;
    buf_add(text, bytes, size);
    for (const char *end; (end = memchr(text->data + searched, '\n', text->size - searched));) {
        searched = (size_t)(end - text->data) + 1;
        take(request, text->data + start, searched - 1 - start);
        start = searched;
    }
    buf_drop_front(text, start);
}

static void on_stdout(void *context, const char *bytes, size_t size)
{
    struct worker_request *request = context;
    if (!request->is_command)
        split_lines(request, &request->out, bytes, size, take_line);
    else if (request->handlers.on_output)
        request->handlers.on_output(request->handlers.context, bytes, size);
    else
        buf_add(&request->out, bytes, size);
}

static void on_stderr(void *context, const char *bytes, size_t size)
{
    struct worker_request *request = context;
    if (!request->is_command)
        split_lines(request, &request->errors, bytes, size, take_notice);
    else if (request->handlers.on_output)
        request->handlers.on_output(request->handlers.context, bytes, size);
    else if (request->errors.size < MAX_STDERR)
        buf_add(&request->errors, bytes, size);
}

static void on_child_exit(void *context, int code)
{
    struct worker_request *request = context;
    request->child = NULL;
    if (request->is_interrupted && code) {
        error_fill(&request->err, ERR_CANCELLED, NULL, "interrupted");
    } else if (request->is_command) {
        request->reply = cJSON_CreateObject();
        json_set_number(request->reply, "code", code);
        json_set_string(request->reply, "stdout", buf_text(&request->out));
        json_set_string(request->reply, "stderr", buf_text(&request->errors));
    } else if (!request->err.kind) {
        error_fill(&request->err, ERR_GONE, "What the job has done so far is stored.",
                   "the process for the job ended with the status %d", code);
    }
    finish_soon(request);
}

static struct worker_request *start(struct child_options *options, bool is_command,
                                    const struct request_handlers *handlers)
{
    struct worker_request *request = NEW(struct worker_request);
    request->handlers = *handlers;
    request->is_command = is_command;
    ev_timer_init(&request->finish, on_finish, 0, 0);
    request->finish.data = request;
    options->outlives_parent = !is_command;
    options->on_stdout = on_stdout;
    options->on_stderr = on_stderr;
    options->on_exit = on_child_exit;
    options->context = request;
    request->child = child_start(options, &request->err);
    if (!request->child)
        finish_soon(request);
    return request;
}

static void add_flag(struct list *words, const struct arguments *arguments, const char *name)
{
    const struct list *values = flag_list(arguments, name);
    for (size_t i = 0; i < values->count; i++) {
        list_add(words, name);
        if (flag_takes_value(arguments->command, name))
            list_add(words, values->items[i]);
    }
}

struct worker_request *worker_request_send(const struct arguments *arguments, cJSON *body,
                                           const struct request_handlers *handlers)
{
    struct list words = {0};
    list_add_all(&words, SESSION_WORKER_WORD, arguments->command->name, NULL);
    MAP_EACH(item, &arguments->flags)
        add_flag(&words, arguments, item->key);
    char *input = json_text(body);
    struct child_options options = {.arguments = &words,
                                    .input = input,
                                    .keeps_input_open =
                                        streq(json_string(body, "action", ""), "detach")};
    struct worker_request *request = start(&options, false, handlers);
    list_release(&words);
    cJSON_Delete(body);
    free(input);
    return request;
}

struct worker_request *worker_request_command(const struct arguments *arguments,
                                              const struct list *words,
                                              const struct request_handlers *handlers)
{
    static const char *const places[] = {"--config", "--state", "--server"};
    struct list all = {0};
    list_add(&all, words->items[0]);
    for (size_t i = 0; i < COUNT(places); i++)
        add_flag(&all, arguments, places[i]);
    for (size_t i = 1; i < words->count; i++)
        list_add(&all, words->items[i]);
    struct worker_request *request =
        start(&(struct child_options){.arguments = &all}, true, handlers);
    list_release(&all);
    return request;
}

void worker_request_end_input(struct worker_request *request)
{
    if (request->child)
        child_end_input(request->child);
}

void worker_request_cancel(struct worker_request *request)
{
    if (!request->child)
        return;
    if (!request->is_interrupted) {
        request->is_interrupted = true;
        child_interrupt(request->child);
        return;
    }
    child_free(request->child);
    request->child = NULL;
    error_fill(&request->err, ERR_CANCELLED, NULL, "interrupted");
    finish_soon(request);
}
