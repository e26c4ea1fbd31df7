/* Slash commands. A prompt that starts with any other word, such as a path, goes to the model. */
#include "cli/acp/internal.h"
#include "cli/ui/transcript.h"

static void apply(struct thread *thread, const char *words)
{
    (void)words;
    apply_begin(thread, APPLY_REQUESTED);
}

static void diff(struct thread *thread, const char *words)
{
    (void)words;
    apply_begin(thread, APPLY_SHOW);
}

/* What that takes out of the user's files is offered like any other change. */
static void undo(struct thread *thread, const char *words)
{
    (void)words;
    thread->turn_kind = TURN_UNDO;
    session_call(thread->session, OP_REWIND, NULL, turn_on_called, thread);
}

static void compact(struct thread *thread, const char *words)
{
    cJSON *params = cJSON_CreateObject();
    if (*words)
        json_set_string(params, "text", words);
    thread->turn_kind = TURN_COMPACT;
    session_call(thread->session, OP_COMPACT, params, turn_on_called, thread);
}

/* A prompt may have joined the turn meanwhile. */
static void finish_unless_working(struct thread *thread, const struct error *err)
{
    if (!session_is_working(thread->session))
        turn_finish(thread, err);
}

static void on_cost(void *context, const cJSON *job, const struct error *err)
{
    struct thread *thread = context;
    struct usage usage = usage_from_json(json_get(job, "usage"));
    struct buf tally = {0};
    transcript_tally(&tally, (size_t)json_count(job, "turns", 0), &usage);
    if (job)
        update_notice(thread, "Job `%s`: %s", thread->id, tally.data);
    buf_release(&tally);
    finish_unless_working(thread, err);
}

static void cost(struct thread *thread, const char *words)
{
    (void)words;
    session_call(thread->session, OP_GET_JOB, NULL, on_cost, thread);
}

static void on_models(void *context, const cJSON *reply, const struct error *err)
{
    struct thread *thread = context;
    struct buf names = {0};
    const cJSON *model;
    cJSON_ArrayForEach(model, json_get(reply, "models"))
        buf_printf(&names, "\n- `%s`", json_string(model, "name", ""));
    if (reply)
        update_notice(thread, "Choose a model with `/model NAME`:%s", buf_text(&names));
    buf_release(&names);
    finish_unless_working(thread, err);
}

/* The job checks the name when it gets the next prompt. */
static void model(struct thread *thread, const char *words)
{
    if (!*words) {
        session_call(thread->session, OP_LIST_MODELS, NULL, on_models, thread);
        return;
    }
    string_set(&thread->model, words);
    update_notice(thread, "The next prompt goes to the model `%s`.", words);
    turn_finish(thread, NULL);
}

static const struct slash_command {
    const char *name, *description;
    const char *hint; /* what may follow it, or NULL */
    bool needs_job;
    void (*run)(struct thread *thread, const char *words); /* leads to the end of the turn */
} commands[] = {
    {"diff", "Show the changes that are not applied yet", NULL, true, diff},
    {"apply", "Apply those changes to your files", NULL, true, apply},
    {"undo", "Take back the last prompt, and all that the job did for it", NULL, true, undo},
    {"compact", "Have the model summarise the conversation", "what to keep", true, compact},
    {"model", "List the models, or choose one", "a model's name", false, model},
    {"cost", "Show the job's id, tokens and cost", NULL, true, cost},
};

void commands_announce(struct thread *thread)
{
    cJSON *update = update_new("available_commands_update");
    cJSON *list = json_set(update, "availableCommands", cJSON_CreateArray());
    for (size_t i = 0; i < COUNT(commands); i++) {
        cJSON *command = json_push(list);
        json_set_string(command, "name", commands[i].name);
        json_set_string(command, "description", commands[i].description);
        if (commands[i].hint)
            json_set_string(json_set(command, "input", cJSON_CreateObject()), "hint",
                            commands[i].hint);
    }
    update_send(thread, update);
}

static const struct slash_command *find_command(const char *text, const char **rest)
{
    size_t size = strcspn(text, " \t\r\n");
    *rest = text + size + strspn(text + size, " \t\r\n");
    for (size_t i = 0; *text == '/' && i < COUNT(commands); i++)
        if (size - 1 == strlen(commands[i].name) && starts_with(text + 1, commands[i].name))
            return &commands[i];
    return NULL;
}

static int check_use(const struct thread *thread, const struct slash_command *command,
                     const char *rest, struct error *err)
{
    if (*rest && !command->hint)
        return error_set(err, ERR_USAGE, "Send it alone.", "/%s takes no words", command->name);
    if (command->needs_job && !session_job(thread->session))
        return error_set(err, ERR_USAGE, "Send a task first.", "the session has no job yet");
    if (!thread->apply && turn_is_active(thread))
        return error_set(err, ERR_BUSY, "Let it finish, or cancel the turn.",
                         "the job is working, or waits for an answer");
    return 0;
}

bool commands_run(struct thread *thread, const cJSON *id, const char *text)
{
    struct error err;
    struct buf words = {0};
    const char *rest;
    const struct slash_command *command = find_command(text, &rest);
    if (!command)
        return false;
    if (check_use(thread, command, rest, &err) < 0) {
        acp_fail(thread->acp, id, &err);
        return true;
    }
    buf_puts(&words, rest);
    buf_trim(&words);
    turn_join(thread, id);
    command->run(thread, buf_text(&words));
    buf_release(&words);
    return true;
}
