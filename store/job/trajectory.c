#include "store/job/trajectory.h"

#include <stdio.h>
#include <time.h>

#include "base/version.h"
#include "store/job/shared_event.h"
#include "store/job/summary.h"

struct step_writer {
    cJSON *steps, *turn;
    int count;
    struct map first_steps; /* the seq of a person's message -> its step */
};

static cJSON *add_step(struct step_writer *w, const char *source, const char *message, double time)
{
    char stamp[40];
    struct tm parts;
    time_t whole = (time_t)time;
    size_t size = strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&whole, &parts));
    snprintf(stamp + size, sizeof stamp - size, ".%03dZ", (int)((time - (double)whole) * 1000));
    cJSON *step = json_push(w->steps);
    json_set_number(step, "step_id", ++w->count);
    json_set_string(step, "timestamp", stamp);
    json_set_string(step, "source", source);
    json_set_string(step, "message", message);
    return step;
}

static cJSON *metrics_of(const struct usage *usage, const char *prefix)
{
    static const char *const names[] = {"prompt_tokens", "completion_tokens", "cached_tokens",
                                        "cost_usd"};
    double figures[] = {(double)usage->input, (double)usage->output, (double)usage->cached,
                        usage->usd};
    cJSON *metrics = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(names) - usage->unpriced; i++) {
        char *name = xformat("%s%s", prefix, names[i]);
        json_set_number(metrics, name, figures[i]);
        free(name);
    }
    return metrics;
}

static void add_reply(struct step_writer *w, const cJSON *data, double time)
{
    struct buf text = {0}, reasoning = {0};
    struct usage usage = usage_from_json(json_get(data, "usage"));
    cJSON *calls = cJSON_CreateArray();
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(data, "parts")) {
        buf_puts(part_is(part, "text") ? &text : &reasoning, json_string(part, "text", ""));
        if (!part_is(part, "call"))
            continue;
        cJSON *call = json_push(calls);
        json_set_string(call, "tool_call_id", json_string(part, "id", ""));
        json_set_string(call, "function_name", json_string(part, "name", ""));
        json_set(call, "arguments", json_parse_text(json_string(part, "arguments", "{}")));
    }
    w->turn = add_step(w, "agent", buf_text(&text), time);
    json_set_string(w->turn, "model_name", json_string(data, "model", ""));
    if (reasoning.size)
        json_set_string(w->turn, "reasoning_content", reasoning.data);
    if (calls->child)
        json_set(w->turn, "tool_calls", calls);
    else
        cJSON_Delete(calls);
    json_set(w->turn, "metrics", metrics_of(&usage, ""));
    buf_release(&text);
    buf_release(&reasoning);
}

static void add_result(struct step_writer *w, const cJSON *data)
{
    if (!json_get(w->turn, "observation"))
        json_set(json_set(w->turn, "observation", cJSON_CreateObject()), "results",
                 cJSON_CreateArray());
    cJSON *result = json_push(json_get(json_get(w->turn, "observation"), "results"));
    json_set_string(result, "source_call_id", json_string(data, "call", ""));
    json_set_string(result, "content", json_string(data, "text", ""));
}

/* The system prompt is logged after the task, but comes first in the trajectory. */
static void begin(struct step_writer *w, const char *system, const struct event *event,
                  const cJSON *start)
{
    cJSON_Delete(w->steps);
    map_release(&w->first_steps, NULL);
    *w = (struct step_writer){.steps = cJSON_CreateArray()};
    if (system)
        add_step(w, "system", system, event->time);
    if (json_get(start, "task"))
        map_put(&w->first_steps, number_key((uint64_t)event->seq).text,
                add_step(w, "user", json_string(start, "task", ""), event->time));
}

static void add_message(struct step_writer *w, const struct event *event, const cJSON *data)
{
    bool is_from_person = entry_is_from_person(data);
    cJSON *step =
        add_step(w, is_from_person ? "user" : "system", json_string(data, "text", ""), event->time);
    if (is_from_person)
        map_put(&w->first_steps, number_key((uint64_t)event->seq).text, step);
}

/* The undone steps stay, since they have run and were paid for. */
static void add_rewind(struct step_writer *w, const cJSON *data, double time)
{
    cJSON *first =
        map_get(&w->first_steps, number_key((uint64_t)json_count(data, "before", 0)).text);
    for (cJSON *step = first; step; step = step->next)
        json_set_bool(json_set(step, "extra", cJSON_CreateObject()), "rewound", true);
    char *text = xformat("The job was rewound to before step %lld.",
                         (long long)json_count(first, "step_id", 0));
    add_step(w, "system", text, time);
    free(text);
}

struct log_reader {
    struct step_writer step_writer;
    bool is_for_others;
    const char *system;
    const char *awaited_try; /* events are skipped until the one that keeps this attempt */
};

static void add_event(void *context, const struct event *event)
{
    struct log_reader *log_reader = context;
    struct step_writer *w = &log_reader->step_writer;
    char *shared = log_reader->is_for_others ? shared_event_data(event) : NULL;
    cJSON *data = json_parse_text(shared ? shared : event->data);
    free(shared);
    if (log_reader->awaited_try)
        log_reader->awaited_try = streq(json_string(data, "kept", ""), log_reader->awaited_try)
                                      ? NULL
                                      : log_reader->awaited_try;
    else if (event->type == EVENT_START)
        begin(w, log_reader->system, event, data);
    else if (event->type == EVENT_REPLY)
        add_reply(w, data, event->time);
    else if (event->type == EVENT_RESULT && w->turn)
        add_result(w, data);
    else if (event->type == EVENT_MESSAGE || event->type == EVENT_CHECK)
        add_message(w, event, data);
    else if (event->type == EVENT_REWIND)
        add_rewind(w, data, event->time);
    else if (event->type == EVENT_NEXT ||
             ((event->type == EVENT_RECOVERY || event->type == EVENT_VERDICT) &&
              json_get(data, "text")))
        add_step(w, "system", json_string(data, "text", ""), event->time);
    else if (event->type == EVENT_COMPACT)
        add_step(w, "system",
                 json_string(data, "summary", "Earlier output was shortened to save space."),
                 event->time);
    cJSON_Delete(data);
}

cJSON *trajectory_make(struct store *store, const char *key, const struct job_state *state,
                       bool is_for_others, struct error *err)
{
    const char *logged = json_string(state->prompt, "system", NULL);
    char *system = logged && is_for_others ? prompt_without_memory_names(logged) : xstrdup(logged);
    struct log_reader log_reader = {.step_writer = {.steps = cJSON_CreateArray()},
                                    .is_for_others = is_for_others,
                                    .system = system};
    /* With --tries, the log of the attempt that was kept replaces the job's own start. */
    int result =
        state->tried ? store_events(store, state->tried, 0, add_event, &log_reader, err) : 0;
    log_reader.awaited_try = log_reader.step_writer.count ? state->tried : NULL;
    if (result == 0)
        result = store_events(store, key, 0, add_event, &log_reader, err);
    free(system);
    map_release(&log_reader.step_writer.first_steps, NULL);
    if (result < 0) {
        cJSON_Delete(log_reader.step_writer.steps);
        return NULL;
    }
    cJSON *root = cJSON_CreateObject();
    const cJSON *tool;
    json_set_string(root, "schema_version", "ATIF-v1.7");
    json_set_string(root, "session_id", job_id_of(key));
    cJSON *agent = json_set(root, "agent", cJSON_CreateObject());
    json_set_string(agent, "name", "reins");
    json_set_string(agent, "version", REINS_VERSION);
    json_set_string(agent, "model_name", state->model_name);
    cJSON *tools = json_set(agent, "tool_definitions", cJSON_CreateArray());
    cJSON_ArrayForEach(tool, json_get(state->prompt, "tools")) {
        cJSON *definition = json_push(tools);
        json_set_string(definition, "type", "function");
        json_set(definition, "function", cJSON_Duplicate(tool, true));
    }
    json_set(root, "steps", log_reader.step_writer.steps);
    json_set_number(json_set(root, "final_metrics", metrics_of(&state->usage, "total_")),
                    "total_steps", log_reader.step_writer.count);
    return root;
}
