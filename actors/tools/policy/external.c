#include "actors/tools/policy/external.h"

#include "base/spawner.h"
#include "base/text.h"

#define DEFAULT_TIMEOUT_S 30
#define MAX_REASON 2000

/* The first word decides, and the rest is the reason. */
static bool read_answer(struct buf *output, cJSON *decision)
{
    struct buf reason = {0};
    buf_trim(output);
    const char *text = buf_text(output);
    size_t size = strcspn(text, " \t\r\n:");
    char *word = xmemdup(text, size);
    bool is_answer = streq(word, "allow") || streq(word, "deny") || streq(word, "ask");
    text_one_line(&reason, text + size + strspn(text + size, " \t\r\n:"), MAX_REASON);
    if (is_answer)
        json_set_string(decision, "then", word);
    if (is_answer && reason.size)
        json_set_string(decision, "reason", reason.data);
    buf_release(&reason);
    free(word);
    return is_answer;
}

void external_decide(const cJSON *rule, const cJSON *facts, const atomic_bool *cancelled,
                     cJSON *decision)
{
    struct list argv = {0};
    struct error err = {.cause = "it printed none of allow, deny and ask"};
    char *input = json_text(facts);
    struct spawn_io io = {.input = input,
                          .timeout_s = json_number(rule, "timeout_s", DEFAULT_TIMEOUT_S),
                          .cancelled = cancelled};
    json_strings(json_get(rule, "program"), &argv);
    if (spawn_and_wait(&(struct spawn){.argv = &argv, .inherit_env = true}, &io, &err) < 0 ||
        !read_answer(&io.output, decision)) {
        json_set_string(decision, "then", "deny");
        json_set_string(decision, "reason", "the program that decides on it has failed");
        /* This is shown only to the operator, since the program has the server's environment. */
        json_set_string(decision, "trouble", err.cause);
    }
    spawn_io_release(&io);
    list_release(&argv);
    free(input);
}
