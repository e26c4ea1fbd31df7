#include "cli/ui/call_view.h"

#include "base/text.h"
#include "cli/ui/edit_view.h"
#include "store/job/checks.h"
#include "store/job/conversation.h"

#define CHECK ""
/* A call that has taken this long is followed by its duration. */
#define LONG_CALL_S 10
#define MAX_FILES_NAMED 5

void call_view_duration(struct buf *out, double seconds)
{
    long whole = (long)MIN(MAX(seconds, 0), INT32_MAX);
    if (whole < 60)
        buf_printf(out, "%lds", whole);
    else if (whole < 3600)
        buf_printf(out, "%ldm%02lds", whole / 60, whole % 60);
    else
        buf_printf(out, "%ldh%02ldm", whole / 3600, whole / 60 % 60);
}

static const cJSON *as_run(const cJSON *call)
{
    return json_get(call, "normalized") ? json_get(call, "normalized") : call;
}

static cJSON *parse_arguments(const cJSON *call)
{
    return json_parse_text(json_string(as_run(call), "arguments", ""));
}

/* Adds a short form of a call, or nothing if only its full arguments say enough. */
static void put_summary(struct buf *summary, const cJSON *arguments)
{
    static const char *const key_arguments[] = {"command", "pattern",  "file_path",
                                                "action",  "question", "plan"};
    int edits = cJSON_GetArraySize(json_get(arguments, "edits"));
    if (*json_string(arguments, "workdir", ""))
        buf_printf(summary, "(in %s) ", json_string(arguments, "workdir", ""));
    size_t start = summary->size;
    edit_view_name_files(summary, arguments);
    for (size_t i = 0; summary->size == start && i < COUNT(key_arguments); i++)
        buf_puts(summary, json_string(arguments, key_arguments[i], ""));
    if (summary->size == start)
        buf_resize(summary, 0);
    else if (json_get(arguments, "action") && json_string(arguments, "id", NULL))
        buf_printf(summary, " %s", json_string(arguments, "id", ""));
    else if (edits > 1)
        buf_printf(summary, " (%d edits)", edits);
}

/* A brief transcript shows an edit's diff only once it has been made. */
static void put_call(const struct style *style, struct buf *out, const cJSON *call)
{
    const char *whole = json_string(as_run(call), "arguments", "");
    cJSON *arguments = parse_arguments(call);
    struct buf line = {0}, summary = {0};
    bool is_edit = edit_view_applies(arguments);
    put_summary(&summary, arguments);
    text_one_line(&line, json_string(as_run(call), "name", ""), 64);
    buf_putc(&line, ' ');
    if (style->is_brief)
        text_one_line(&line, summary.size ? summary.data : whole, BRIEF_LINE_BYTES);
    else if (summary.size && (is_edit || cJSON_GetArraySize(arguments) == 1))
        buf_puts(&line, summary.data);
    else
        buf_puts(&line, whole);
    style_line(style, out, ANSI_CYAN, style->is_chat ? "• " : "> ", line.data);
    if (is_edit && !style->is_brief)
        edit_view_add(style, out, arguments);
    buf_release(&line);
    buf_release(&summary);
    cJSON_Delete(arguments);
}

static cJSON *find(const struct call_view *view, const char *id)
{
    cJSON *call;
    cJSON_ArrayForEach(call, view->open)
        if (streq(json_string(call, "id", ""), id))
            return call;
    return NULL;
}

static bool is_shown(const cJSON *call)
{
    return json_bool(call, "shown", false);
}

/* Shows the call, unless it is what was shown last. A viewer that came late may not know it. */
static void select_call(struct call_view *view, const struct style *style, struct buf *out,
                        const char *id)
{
    cJSON *call = find(view, id);
    view->is_running = true;
    if (streq(view->current, id))
        return;
    output_view_finish(&view->output, style, out, "");
    string_set(&view->current, id);
    if (streq(id, CHECK)) {
        style_line(style, out, ANSI_CYAN, "> check", "");
    } else if (call) {
        put_call(style, out, call);
        json_set_bool(call, "shown", true);
    }
}

void call_view_show_next(struct call_view *view, const struct style *style, struct buf *out)
{
    const cJSON *first = view->open ? view->open->child : NULL;
    if (first && !is_shown(first))
        select_call(view, style, out, json_string(first, "id", ""));
}

/* Calls that read run together, and their results come in any order. A full transcript shows those
 * results, so it waits to see which is first. */
static void advance(struct call_view *view, const struct style *style, struct buf *out)
{
    int count = cJSON_GetArraySize(view->open);
    view->is_running = count > 0;
    if (style->is_brief || count == 1)
        call_view_show_next(view, style, out);
}

static void add_call(struct call_view *view, const cJSON *call)
{
    if (!view->open)
        view->open = cJSON_CreateArray();
    cJSON_AddItemToArray(view->open, cJSON_Duplicate(call, true));
}

static void add_reply(struct call_view *view, const struct style *style, struct buf *out,
                      const cJSON *reply)
{
    const cJSON *part;
    call_view_release(view);
    view->has_reply = true;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "call"))
            add_call(view, part);
    advance(view, style, out);
}

static void add_live_call(struct call_view *view, const struct style *style, struct buf *out,
                          const cJSON *call)
{
    const char *id = json_string(call, "id", "");
    if (!view->has_reply && !find(view, id))
        add_call(view, call);
    if (style->is_brief && find(view, id) && !is_shown(find(view, id)))
        select_call(view, style, out, id);
}

static void put_warning(const struct style *style, struct buf *out, const char *text)
{
    struct buf line = {0};
    text_one_line(&line, text, BRIEF_LINE_BYTES);
    style_line(style, out, ANSI_YELLOW, "  ", buf_text(&line));
    buf_release(&line);
}

/* Returns the last line that says how a command has failed, or the end of the text. */
static const char *find_failure(const char *text)
{
    const char *found = text + strlen(text);
    for (const char *line = text; *line; line += *line == '\n') {
        if (starts_with(line, "[exit status ") || starts_with(line, "[timed out") ||
            starts_with(line, "[killed]"))
            found = line;
        line += strcspn(line, "\n");
    }
    return found;
}

static void put_changed_files(const struct style *style, struct buf *out, const cJSON *result)
{
    struct list paths = {0};
    struct buf names = {0};
    const cJSON *file;
    cJSON_ArrayForEach(file, json_get(result, "changes")) {
        char *path = json_path(file);
        if (path)
            list_take(&paths, path);
    }
    list_join(&names, &paths, MAX_FILES_NAMED);
    if (paths.count)
        style_line(style, out, ANSI_DIM, "  changed ", names.data);
    list_release(&paths);
    buf_release(&names);
}

static void put_brief_command(struct call_view *view, const struct style *style, struct buf *out,
                              const cJSON *result)
{
    const char *text = json_string(result, "text", "");
    const char *failure =
        json_number(result, "status", 0) ? find_failure(text) : text + strlen(text);
    char *output = xmemdup(text, streq(text, "(no output)") ? 0 : (size_t)(failure - text));
    output_view_finish(&view->output, style, out, output);
    if (*failure) {
        char *line = style_cut_line(style, failure);
        put_warning(style, out, line);
        free(line);
    }
    put_changed_files(style, out, result);
    free(output);
}

static void put_brief_edit(const struct style *style, struct buf *out, const cJSON *arguments,
                           const char *text)
{
    /* The log does not have the text that a write has replaced. */
    if (starts_with(text, "Replaced "))
        style_line(style, out, ANSI_DIM, "  replaced the whole file", "");
    edit_view_add(style, out, arguments);
}

static void put_brief_result(struct call_view *view, const struct style *style, struct buf *out,
                             const cJSON *result)
{
    const char *id = json_string(result, "call", ""), *text = json_string(result, "text", "");
    const cJSON *call = find(view, id);
    cJSON *arguments = parse_arguments(call);
    bool is_command =
        json_get(result, "status") || json_get(result, "process") || json_get(result, "waited");
    bool is_edit = json_get(result, "changes") && edit_view_applies(arguments);
    bool is_error = json_bool(result, "error", false), is_refused = json_get(result, "refused");
    if (is_command || is_edit || is_error || is_refused || !is_shown(call))
        select_call(view, style, out, id);
    if (is_command)
        put_brief_command(view, style, out, result);
    else if (is_edit)
        put_brief_edit(style, out, arguments, text);
    output_view_finish(&view->output, style, out, "");
    if (is_refused && !is_command)
        put_warning(style, out, strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text);
    else if (is_error && !is_command)
        put_warning(style, out, text);
    cJSON_Delete(arguments);
}

static void put_duration(const struct call_view *view, const struct style *style, struct buf *out,
                         double end)
{
    struct buf duration = {0};
    if (!view->since || end - view->since < LONG_CALL_S)
        return;
    call_view_duration(&duration, end - view->since);
    style_line(style, out, ANSI_DIM, "  took ", duration.data);
    buf_release(&duration);
}

static void add_result(struct call_view *view, const struct style *style, struct buf *out,
                       const struct event *event, const cJSON *result)
{
    const char *id = json_string(result, "call", "");
    if (style->is_brief) {
        put_brief_result(view, style, out, result);
    } else {
        select_call(view, style, out, id);
        output_view_finish(&view->output, style, out, json_string(result, "text", ""));
    }
    if (streq(view->current, id))
        put_duration(view, style, out, event->time);
    cJSON_Delete(cJSON_DetachItemViaPointer(view->open, find(view, id)));
    advance(view, style, out);
}

/* The event's text has the verdict, the output, and advice for the model. */
static void add_check(struct call_view *view, const struct style *style, struct buf *out,
                      const struct event *event, const cJSON *check)
{
    const char *text = json_string(check, "text", ""), *place = strstr(text, CHECK_PLACE);
    const char *rest = strchrnul(place ? place : text, '\n');
    char *verdict = xmemdup(text, (size_t)(rest - text)), *output = xstrdup(rest + (*rest == '\n'));
    char *advice = strstr(output, CHECK_ADVICE);
    if (advice && style->is_brief)
        *advice = '\0';
    select_call(view, style, out, CHECK);
    output_view_finish(&view->output, style, out, output);
    put_duration(view, style, out, event->time);
    style_line(style, out, json_bool(check, "passed", false) ? ANSI_GREEN : ANSI_YELLOW, "",
               verdict);
    string_set(&view->current, NULL);
    view->is_running = false;
    free(verdict);
    free(output);
}

static void show_setup(struct call_view *view, const struct style *style, struct buf *out,
                       bool is_in_setup, double now)
{
    struct buf duration = {0};
    if (view->is_in_setup == is_in_setup)
        return;
    view->is_in_setup = is_in_setup;
    output_view_finish(&view->output, style, out, "");
    if (is_in_setup) {
        style_line(style, out, ANSI_DIM, "  running setup first", "");
        return;
    }
    call_view_duration(&duration, now - view->since);
    style_line(style, out, ANSI_DIM, "  setup ended after ", duration.data);
    view->since = now;
    buf_release(&duration);
}

/* Whether the next call, or the check, may start right after such an event. */
static bool starts_clock(enum event_type type)
{
    return type == EVENT_REPLY || type == EVENT_RESULT || type == EVENT_ANSWER ||
           type == EVENT_RESUME;
}

void call_view_add(struct call_view *view, const struct style *style, struct buf *out,
                   const struct event *event, const cJSON *data)
{
    if (event->type == EVENT_RESULT || event->type == EVENT_CHECK || event->type == EVENT_END)
        show_setup(view, style, out, false, event->time);
    if (event->type == EVENT_REPLY) {
        add_reply(view, style, out, data);
    } else if (event->type == EVENT_CALL) {
        add_live_call(view, style, out, data);
    } else if (event->type == EVENT_OUTPUT) {
        select_call(view, style, out, json_string(data, "call", CHECK));
        show_setup(view, style, out, json_bool(data, "setup", false), event->time);
        output_view_add(&view->output, style, out, data);
    } else if (event->type == EVENT_RESULT) {
        add_result(view, style, out, event, data);
    } else if (event->type == EVENT_CHECK) {
        add_check(view, style, out, event, data);
    } else if (event->type == EVENT_END) {
        call_view_show_next(view, style, out);
        view->is_running = false;
    } else if (event->type == EVENT_RESUME) {
        view->is_running = cJSON_GetArraySize(view->open) > 0;
    }
    if (starts_clock(event->type) || (!view->since && view->is_running))
        view->since = event->time;
}

void call_view_release(struct call_view *view)
{
    cJSON_Delete(view->open);
    free(view->current);
    output_view_release(&view->output);
    *view = (struct call_view){0};
}
