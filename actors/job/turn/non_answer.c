#include "actors/job/turn/non_answer.h"

#include <ctype.h>
#include <strings.h>

#include "actors/model/request.h"
#include "actors/tools/arguments.h"

/* Whether the stop reason means that the model chose to end its reply. Some servers give none. */
static bool is_normal_stop(const char *stop)
{
    static const char *const words[] = {"",    "stop",      "end_turn",  "stop_sequence",
                                        "eos", "eos_token", "completed", "complete",
                                        "end", "finished",  "normal"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (!strcasecmp(stop, words[i]))
            return true;
    return false;
}

/* Models mark calls with these tokens, which end up in the text if the server does not parse them.
 */
static bool starts_with_call_markup(const char *text)
{
    static const char *const openings[] = {
        "<function=",    "<function name=", "<function_call", "<tool_call",   "<tool_use>",
        "<invoke name=", "<minimax:tool_",  "<seed:tool_",    "<|tool_call",  "<|python_tag|>",
        "<|channel|>",   "<｜tool▁call",    "<｜DSML｜",      "[TOOL_CALLS]", "to=functions."};
    for (size_t i = 0; i < COUNT(openings); i++)
        if (starts_with(text, openings[i]))
            return true;
    return false;
}

/* An answer may mention such markup, so it does not count as code or in the middle of a sentence.
 */
static bool line_has_call_markup(const char *line, size_t size, bool ends_like_markup)
{
    bool in_code = false;
    size_t indent = strspn(line, " \t");
    for (size_t at = indent; indent < 4 && at < size; at++) {
        if (line[at] == '`' && line[at + 1] != '`')
            in_code = !in_code;
        if (!in_code && (at == indent || ends_like_markup) && starts_with_call_markup(line + at))
            return true;
    }
    return false;
}

static bool is_json_call(const char *text, size_t size, const cJSON *tools)
{
    cJSON *value = json_parse(text, size);
    const cJSON *call = cJSON_IsArray(value) ? value->child : value;
    if (json_get(call, "function"))
        call = json_get(call, "function");
    bool found =
        tool_find(tools, json_string(call, "name", "")) &&
        (json_get(call, "arguments") || json_get(call, "parameters") || json_get(call, "input"));
    cJSON_Delete(value);
    return found;
}

static bool is_fence(const char *line)
{
    line += strspn(line, " \t");
    return starts_with(line, "```") || starts_with(line, "~~~");
}

/* Markup counts outside code blocks. A call in JSON counts where the reply ends with it. */
static bool is_call_as_text(const char *text, const cJSON *tools)
{
    const char *end = text + strlen(text), *block = NULL, *json = NULL;
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    bool ends_like_markup = end > text && strchr(">}", end[-1]);
    for (const char *line = text, *next; line < end; line = next + 1) {
        next = strchrnul(line, '\n');
        if (is_fence(line) && block && next >= end)
            return is_json_call(block, (size_t)(line - block), tools);
        if (is_fence(line))
            block = block ? NULL : next;
        else if (!block && line_has_call_markup(line, (size_t)(next - line), ends_like_markup))
            return true;
        else if (!block && !json && (*line == '{' || *line == '['))
            json = line;
    }
    return json && is_json_call(json, (size_t)(end - json), tools);
}

/* Some servers omit the opening tag. */
const char *non_answer_skip_reasoning(const char *text)
{
    static const char *const tags[] = {"</think>", "</thinking>"};
    const char *after = text;
    for (size_t i = 0; i < COUNT(tags); i++)
        for (const char *at = strstr(after, tags[i]); at; at = strstr(after, tags[i]))
            after = at + strlen(tags[i]);
    bool is_unclosed = after == text && starts_with(text + strspn(text, " \t\r\n"), "<think>\n");
    return is_unclosed ? "" : after;
}

static char *cause_of(const char *text, const char *stop, const cJSON *tools)
{
    if (streq(stop, "tool_calls") || streq(stop, "tool_use") || streq(stop, "function_call"))
        return xstrdup("it announced a tool call and had none");
    if (!is_normal_stop(stop))
        return xformat("the provider ended it early (\"%.60s\")", stop);
    if (text_is_blank(text))
        return xstrdup("it had no text and no tool call");
    if (is_call_as_text(text, tools))
        return xstrdup("it had a tool call written as text, which was not run");
    return NULL;
}

char *non_answer_cause(const cJSON *reply, const cJSON *tools)
{
    struct buf text = {0};
    const cJSON *part;
    bool is_settled = json_bool(reply, "cut", false) || json_bool(reply, "refused", false);
    bool only_commentary = false;
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        is_settled |= part_is(part, "call");
        if (!part_is(part, "text"))
            continue;
        buf_puts(&text, json_string(part, "text", ""));
        only_commentary = streq(json_string(json_get(part, "extra"), "phase", ""), "commentary");
    }
    char *cause = NULL;
    if (!is_settled)
        cause = cause_of(non_answer_skip_reasoning(buf_text(&text)), json_string(reply, "stop", ""),
                         tools);
    if (!is_settled && !cause && only_commentary)
        cause = xstrdup("it was a remark on work in progress, with no tool call");
    buf_release(&text);
    return cause;
}
