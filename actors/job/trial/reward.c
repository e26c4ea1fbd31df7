#include "actors/job/trial/reward.h"

#include <math.h>

#include "base/text.h"

#define MAX_REWARD_BYTES 16384
#define MAX_OUTPUT_BYTES 4000
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

/* The folder is new, so no file that the job has left can be taken for the reward. */
char *reward_script(const cJSON *grader, const char *mark, size_t changed_files)
{
    struct buf script = {0};
    if (json_bool(grader, "files_apart", false))
        buf_printf(&script, "reins_files=$WORKSPACE/" GRADER_FOLDER "%s\n", mark);
    buf_printf(&script,
               "reins_folder=$(mktemp -d) || exit %d\n"
               "export REWARD_FILE=$reins_folder/reward\n",
               STATUS_NOT_EXECUTABLE);
    buf_printf(&script, "export CHANGED_FILES=%zu\n(eval ", changed_files);
    buf_shell_word(&script, json_string(grader, "run", ""));
    buf_printf(&script,
               ")\nreins_status=$?\n"
               "if [ -e \"$REWARD_FILE\" ]; then\n"
               "  printf '<%s>%%s</%s>' \"$(head -c %d \"$REWARD_FILE\")\"\nfi\n"
               "exit $reins_status\n",
               mark, mark, MAX_REWARD_BYTES);
    return buf_detach(&script);
}

/* Cuts the reward file's text out of the output. Returns NULL if the grader wrote no such file. */
static char *take_written(struct vm_call *call, const char *mark)
{
    if (!call->omitted) {
        buf_add(&call->head, buf_text(&call->tail), call->tail.size);
        buf_release(&call->tail);
    }
    struct buf *output = call->omitted ? &call->tail : &call->head;
    char *open = xformat("<%s>", mark), *close = xformat("</%s>", mark), *written = NULL;
    const char *all = buf_text(output), *start = memmem(all, output->size, open, strlen(open));
    const char *end =
        start ? memmem(start, output->size - (size_t)(start - all), close, strlen(close)) : NULL;
    if (end) {
        written = xmemdup(start + strlen(open), (size_t)(end - start) - strlen(open));
        buf_resize(output, (size_t)(start - all));
    }
    free(open);
    free(close);
    return written;
}

/* Of several named rewards, the one named "reward" counts, and otherwise their mean. */
static bool read_named(cJSON *event, const cJSON *rewards)
{
    const cJSON *value;
    double sum = 0;
    cJSON_ArrayForEach(value, rewards)
        sum += cJSON_IsNumber(value) ? value->valuedouble : NAN;
    if (!rewards->child || !isfinite(sum))
        return false;
    json_set_number(event, "reward",
                    json_number(rewards, "reward", sum / cJSON_GetArraySize(rewards)));
    if (rewards->child->next)
        json_set(event, "rewards", cJSON_Duplicate(rewards, true));
    return true;
}

static bool read_number(cJSON *event, const char *text)
{
    char *end;
    double reward = strtod(text, &end);
    if (end == text || end[strspn(end, " \t\r\n")] || !isfinite(reward) || strpbrk(text, "xX"))
        return false;
    json_set_number(event, "reward", reward);
    return true;
}

static void read_written(cJSON *event, const char *written)
{
    struct buf text = {0}, error = {0};
    buf_puts(&text, written);
    text_from_saved(&text);
    cJSON *json = json_parse(buf_text(&text), text.size);
    bool is_object = cJSON_IsObject(json);
    if (*json_string(json, "error", "")) {
        text_one_line(&error, json_string(json, "error", ""), 500);
        json_set_string(event, "error", buf_text(&error));
    } else if (!(is_object ? read_named(event, json) : read_number(event, buf_text(&text)))) {
        buf_puts(&error, "the grader's reward is not a number: \"");
        text_one_line(&error, buf_text(&text), 100);
        buf_putc(&error, '"');
        json_set_string(event, "error", error.data);
    }
    cJSON_Delete(json);
    buf_release(&text);
    buf_release(&error);
}

/* Code that never ends has failed its tests, so a timeout counts like any other exit status. */
static void read_status(cJSON *event, const cJSON *grader, const struct vm_call *call)
{
    bool timed_out = call->ending & DONE_TIMED_OUT;
    char *error = NULL;
    if (!timed_out && (call->status == STATUS_NOT_EXECUTABLE || call->status == STATUS_NOT_FOUND))
        error = xformat("the grader could not run a command (exit status %d)", call->status);
    else if (json_bool(grader, "needs_reward", false) && timed_out)
        error = xformat("the grader timed out after %g s", call->timeout_s);
    else if (json_bool(grader, "needs_reward", false))
        error = xformat("the grader wrote no reward (exit status %d)", call->status);
    if (error)
        json_set_string(event, "error", error);
    else
        json_set_number(event, "reward", !call->status && !timed_out);
    free(error);
}

cJSON *reward_read(const cJSON *grader, const char *mark, struct vm_call *call)
{
    struct buf output = {0};
    cJSON *event = cJSON_CreateObject();
    char *written = take_written(call, mark);
    if (written)
        read_written(event, written);
    else
        read_status(event, grader, call);
    vm_call_text(&output, call, MAX_OUTPUT_BYTES);
    json_set_number(event, "status", call->status);
    json_set_bool(event, "timed_out", call->ending & DONE_TIMED_OUT);
    json_set_string(event, "output", buf_text(&output));
    buf_release(&output);
    free(written);
    return event;
}
