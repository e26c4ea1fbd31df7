#include "actors/job/rubric/evaluation.h"

#include "actors/job/internal.h"
#include "base/mnt.h"
#include "base/text.h"

#define HEARTBEAT_S 10
#define MAX_CONTEXT_BYTES 30000
#define MAX_ANSWER_BYTES 200000
#define MAX_LISTED_FILES 200

const struct topic evaluation_heartbeat = {"grader's heartbeat", NULL};

static cJSON *event_new(const cJSON *given, int64_t iteration)
{
    cJSON *event = cJSON_CreateObject();
    if (json_get(given, "id"))
        json_set_string(event, "id", json_string(given, "id", ""));
    json_set_number(event, "iteration", (double)iteration);
    return event;
}

static cJSON *verdict_new(const cJSON *given, int64_t iteration, enum rubric_result result,
                          const char *explanation)
{
    cJSON *event = event_new(given, iteration);
    json_set_string(event, "result", rubric_result_name(result));
    json_set_string(event, "explanation", explanation);
    return event;
}

void evaluation_begin(struct job *job)
{
    const struct rubric_state *rubric = &job->state.rubric;
    if (spending_usd_left(job) <= MIN_USD) {
        limits_end_job(job, REACHED_USD);
        return;
    }
    cJSON *event = event_new(rubric->given, rubric->iteration);
    json_set_number(event, "grader", rubric->graders + 1);
    if (rubric->result == RUBRIC_POSTPONED)
        json_set_bool(event, "repeated", true);
    job_record(job, EVENT_EVALUATION, event);
}

/* Only an outcome has heartbeats: a client of the API cannot see its grader. */
static void set_heartbeat(struct job *job)
{
    if (json_get(job->state.rubric.given, "id"))
        actor_timer(&job->actor, &evaluation_heartbeat, HEARTBEAT_S);
}

void evaluation_on_heartbeat(void *self, struct message *tick)
{
    (void)tick;
    struct job *job = self;
    const struct rubric_state *rubric = &job->state.rubric;
    if (job_is_ending(job) || !rubric->is_grading)
        return;
    cJSON *event = event_new(rubric->given, rubric->iteration);
    json_set_number(event, "grader", rubric->graders);
    json_set_bool(event, "ongoing", true);
    job_record(job, EVENT_EVALUATION, event);
    set_heartbeat(job);
    job_advance(job);
}

static void add_section(struct buf *out, const char *heading, const char *tag, const char *text,
                        size_t max)
{
    buf_printf(out, "\n%s\n<%s>\n", heading, tag);
    text_cap(out, text, strlen(text), max);
    buf_printf(out, "\n</%s>\n", tag);
}

static void add_changed_files(struct buf *out, const struct tree *changes)
{
    struct list paths = {0};
    struct buf names = {0};
    for (size_t i = 0; i < tree_count(changes); i++)
        list_take(&paths, mnt_from_view(tree_at(changes, i)->path));
    list_join(&names, &paths, MAX_LISTED_FILES);
    if (paths.count) {
        buf_puts(out, "\nIt has added, changed or deleted these files: ");
        text_escape(out, names.data, names.size);
        buf_putc(out, '\n');
    }
    list_release(&paths);
    buf_release(&names);
}

static char *grader_task(const struct job_state *state)
{
    const struct rubric_state *rubric = &state->rubric;
    const char *first_task = or_empty(state->spec.task);
    struct buf text = {0};
    buf_puts(&text, "Grade an agent's work.\n");
    if (!starts_with(rubric->task, first_task))
        add_section(&text, "For context, an earlier request to the agent:", "earlier", first_task,
                    MAX_CONTEXT_BYTES);
    add_section(&text, "Its task:", "task", rubric->task, SIZE_MAX);
    add_section(&text, "Its final reply:", "reply", or_empty(state->answer), MAX_ANSWER_BYTES);
    add_changed_files(&text, state->view.changes);
    add_section(&text, "Judge the work by this rubric:", "rubric",
                json_string(rubric->given, "text", ""), SIZE_MAX);
    return buf_detach(&text);
}

/* In a job that is ending, the grader is opened only to cancel it and count what it has spent. */
static void start_grader(struct job *job)
{
    char *task = grader_task(&job->state);
    subagents_start(job, &(struct subagent_request){.number = job->state.rubric.graders,
                                                    .known_as = job->state.rubric.graders,
                                                    .task = task,
                                                    .group_size = 1,
                                                    .is_grader = true,
                                                    .cancels = job_is_ending(job)});
    set_heartbeat(job);
    free(task);
}

static cJSON *verdict_of_grader(const struct rubric_state *rubric, const cJSON *verdict)
{
    enum rubric_result result = rubric_result_of(verdict);
    const char *explanation = json_string(verdict, "explanation", "");
    const char *advice = "Revise the work, then finish again with your whole answer.";
    if (result != RUBRIC_NEEDS_REVISION)
        return verdict_new(rubric->given, rubric->iteration, result, explanation);
    if (rubric->iteration + 1 >= rubric_max_iterations(rubric->given)) {
        result = RUBRIC_MAX_ITERATIONS;
        advice = "It will not be graded again. Finish now with your whole answer, and say what "
                 "does not meet the rubric.";
    }
    cJSON *event = verdict_new(rubric->given, rubric->iteration, result, explanation);
    char *text = xformat("The grader found that the work does not meet the rubric:\n%s\n\n%s",
                         explanation, advice);
    json_set_string(event, "text", text);
    free(text);
    return event;
}

/* The grader spends the job's money, so a grader without any ends the job. */
static void end_if_out_of_money(struct job *job, const struct subagent *grader)
{
    const struct subagent_handoff *handoff = grader->reply->handoff;
    if (subagent_status(grader) != JOB_LIMIT)
        return;
    if (handoff->ended_by_budget)
        finish_for_budget(job, subagent_reason(grader));
    else if (spending_usd_left(job) - usage_counted_usd(&handoff->usage) <= MIN_USD)
        limits_end_job(job, REACHED_USD);
}

static cJSON *verdict_without_grader(struct job *job, const struct subagent *grader)
{
    const struct rubric_state *rubric = &job->state.rubric;
    enum rubric_result result = RUBRIC_FAILED;
    end_if_out_of_money(job, grader);
    if (job_is_ending(job))
        result =
            finish_status(&job->finish) == JOB_CANCELLED ? RUBRIC_INTERRUPTED : RUBRIC_POSTPONED;
    const char *reason = job_is_ending(job) ? job->finish.reason : subagent_reason(grader);
    char *explanation =
        xformat("The grader gave no verdict: %s", or_default(reason, "it finished without one"));
    cJSON *event = verdict_new(rubric->given, rubric->iteration, result, explanation);
    free(explanation);
    return event;
}

static void record_verdict(struct job *job, const struct subagent *grader)
{
    const cJSON *verdict = grader->reply->handoff->verdict;
    bool is_cancelled = finish_status(&job->finish) == JOB_CANCELLED;
    cJSON *event = verdict && !is_cancelled ? verdict_of_grader(&job->state.rubric, verdict)
                                            : verdict_without_grader(job, grader);
    json_set_string(event, "job", grader->key);
    subagent_add_usage(grader, event);
    subagents_forget(&job->subagents, grader->number);
    job_record(job, EVENT_VERDICT, event);
}

void evaluation_step(struct job *job)
{
    const struct subagent *grader = subagents_find(&job->subagents, job->state.rubric.graders);
    bool is_parked = grader && subagent_status(grader) == JOB_PARKED;
    if (!grader || (is_parked && job_is_ending(job) && !grader->reply->handoff->cancels))
        start_grader(job);
    else if (is_parked && !job_is_ending(job))
        subagents_park_parent(job, grader);
    else
        record_verdict(job, grader);
}

void evaluation_end_unmet(struct job *job)
{
    const struct rubric_state *rubric = &job->state.rubric;
    struct buf reason = {0};
    if (rubric->result == RUBRIC_MAX_ITERATIONS)
        buf_printf(&reason, "the rubric is not met after %lld iteration%s: ",
                   (long long)rubric->iteration + 1, rubric->iteration ? "s" : "");
    else
        buf_puts(&reason, "the work could not be graded: ");
    text_one_line(&reason, or_empty(rubric->explanation), 300);
    job_end(job, JOB_CHECK_FAILED, reason.data);
    buf_release(&reason);
}

static void record_interruption(struct job *job, const cJSON *given, int64_t iteration)
{
    job_record(job, EVENT_VERDICT,
               verdict_new(given, iteration, RUBRIC_INTERRUPTED,
                           "The work was interrupted before it was graded."));
}

void evaluation_replace(struct job *job)
{
    const struct rubric_state *rubric = &job->state.rubric;
    if (rubric_is_open(rubric) && json_get(rubric->given, "id"))
        record_interruption(job, rubric->given, rubric->iteration);
}

void evaluation_interrupt(struct job *job)
{
    const struct rubric_state *rubric = &job->state.rubric;
    const cJSON *message;
    if (rubric_is_open(rubric))
        record_interruption(job, rubric->given, rubric->iteration);
    cJSON_ArrayForEach(message, job->state.pending_messages)
        if (json_get(json_get(message, "rubric"), "id"))
            record_interruption(job, json_get(message, "rubric"), 0);
}
