/* verdict: how a grader ends its work. The job handles its calls itself (actors/job/rubric/), so
 * this kind has no way to run. */
#include "actors/tools/verdict.h"

#include <ctype.h>

#include "actors/tools/tool.h"
#include "base/text.h"
#include "store/job/conversation.h"
#include "store/job/rubric.h"

#define MAX_EXPLANATION_BYTES 30000
/* Each opening brace costs one attempt to parse the rest of the text. */
#define MAX_BRACES 200
#define MAX_WRAPPERS 3

/* Models say "failed" of work that falls short, so the tool has another word for RUBRIC_FAILED. */
static const struct {
    const char *word;
    enum rubric_result result;
} words[] = {
    {"satisfied", RUBRIC_SATISFIED},
    {"pass", RUBRIC_SATISFIED},
    {"passed", RUBRIC_SATISFIED},
    {"needs_revision", RUBRIC_NEEDS_REVISION},
    {"not_satisfied", RUBRIC_NEEDS_REVISION},
    {"unsatisfied", RUBRIC_NEEDS_REVISION},
    {"fail", RUBRIC_NEEDS_REVISION},
    {"failed", RUBRIC_NEEDS_REVISION},
    {"not_applicable", RUBRIC_FAILED},
};

static enum rubric_result result_of_word(const char *given)
{
    enum rubric_result result = RUBRIC_OPEN;
    char *word = xstrdup(given);
    for (char *at = word; *at; at++)
        *at = (char)(strchr(" -", *at) ? '_' : tolower((unsigned char)*at));
    for (size_t i = 0; i < COUNT(words); i++)
        if (streq(words[i].word, word))
            result = words[i].result;
    free(word);
    return result;
}

static enum rubric_result result_of_member(const cJSON *member)
{
    if (streq(member->string, "satisfied") && cJSON_IsBool(member))
        return cJSON_IsTrue(member) ? RUBRIC_SATISFIED : RUBRIC_NEEDS_REVISION;
    return result_of_word(or_empty(cJSON_GetStringValue(member)));
}

/* Returns RUBRIC_OPEN if there is none, or if two members disagree. */
static enum rubric_result result_of(const cJSON *value)
{
    enum rubric_result result = RUBRIC_OPEN;
    const cJSON *member;
    cJSON_ArrayForEach(member, value) {
        const char *key = member->string;
        if (!streq(key, "result") && !streq(key, "verdict") && !streq(key, "satisfied"))
            continue;
        enum rubric_result found = result_of_member(member);
        if (found == RUBRIC_OPEN || (result != RUBRIC_OPEN && found != result))
            return RUBRIC_OPEN;
        result = found;
    }
    return result;
}

static const cJSON *first_member(const cJSON *value, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (json_get(value, keys[i]))
            return json_get(value, keys[i]);
    return NULL;
}

cJSON *verdict_from_json(const cJSON *value)
{
    static const char *const keys[] = {"explanation", "feedback", "reason", "reasoning"};
    enum rubric_result result = result_of(value);
    char *explanation = tool_argument_text(first_member(value, keys, COUNT(keys)));
    cJSON *verdict = NULL;
    if (result != RUBRIC_OPEN && !text_is_blank(explanation)) {
        struct buf capped = {0};
        text_cap(&capped, explanation, strlen(explanation), MAX_EXPLANATION_BYTES);
        verdict = cJSON_CreateObject();
        json_set_string(verdict, "explanation", capped.data);
        json_set_string(verdict, "result", rubric_result_name(result));
        buf_release(&capped);
    }
    free(explanation);
    return verdict;
}

/* A server that does not parse its model's calls leaves the whole call in the text. */
static cJSON *unwrap(const cJSON *value, int wrappers_left)
{
    static const char *const keys[] = {"function", "arguments", "parameters", "input", "verdict"};
    cJSON *verdict = verdict_from_json(value);
    const cJSON *inner = first_member(value, keys, COUNT(keys));
    if (verdict || !inner || !wrappers_left)
        return verdict;
    cJSON *parsed = cJSON_IsString(inner) ? json_parse_text(inner->valuestring) : NULL;
    verdict = unwrap(parsed ? parsed : inner, wrappers_left - 1);
    cJSON_Delete(parsed);
    return verdict;
}

/* Whether the text has only white space, the end of a code block, and closing tags. */
static bool only_closes(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n`~]");
        if (!starts_with(text, "</") || !strchr(text, '>'))
            return !*text;
        text = strchr(text, '>') + 1;
    }
}

cJSON *verdict_from_text(const char *text)
{
    const char *last = strrchr(text, '}'), *first = strchr(text, '{');
    if (!last || !only_closes(last + 1))
        return NULL;
    for (int left = MAX_BRACES; left && first && first < last; left--) {
        cJSON *value = json_parse(first, (size_t)(last + 1 - first));
        if (value) {
            cJSON *verdict = unwrap(value, MAX_WRAPPERS);
            cJSON_Delete(value);
            return verdict;
        }
        first = strchr(first + 1, '{');
    }
    return NULL;
}

static const char definition[] =
    "{\"description\":\"Give your verdict on the work. This ends your grading, so call it last, "
    "and alone.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"explanation\",\"result\"],\"properties\":{"
    "\"explanation\":{\"type\":\"string\",\"description\":"
    "\"For each criterion, whether it is met and what you saw. Say what must change.\"},"
    "\"result\":{\"type\":\"string\","
    "\"enum\":[\"satisfied\",\"needs_revision\",\"not_applicable\"]}}}}";

const struct tool_kind verdict_tool = {
    .name = "verdict", .max_bytes = MAX_EXPLANATION_BYTES, .definition = definition};
