#include "store/job/rewind_points.h"

#include "store/job/conversation.h"
#include "store/job/rubric.h"

static void drop_from(struct rewind_points *points, int64_t seq)
{
    while (points->count && points->items[points->count - 1].seq >= seq) {
        struct rewind_point *point = &points->items[--points->count];
        free(point->text);
        free(point->reason);
    }
}

static void set_status(struct rewind_points *points, enum job_status status, const char *reason)
{
    points->status = status;
    string_set(&points->reason, reason);
}

static void add_point(struct rewind_points *points, const struct event *event, const cJSON *data)
{
    bool is_task = event->type == EVENT_START;
    *PUSH(points->items, points->count) =
        (struct rewind_point){.seq = event->seq,
                              .last = event->seq - 1,
                              .is_task = is_task,
                              .time = event->time,
                              .text = xstrdup(json_string(data, is_task ? "task" : "text", "")),
                              .status = points->status,
                              .reason = xstrdup(points->reason)};
    points->has_rubric = json_get(data, "rubric") || (points->has_rubric && !is_task);
    set_status(points, JOB_RUNNING, NULL);
}

static bool is_answer(const cJSON *reply)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "call"))
            return false;
    return !json_bool(reply, "cut", false) && !json_bool(reply, "refused", false) &&
           !json_get(reply, "non_answer");
}

/* A fork's log has no "end" events of the original, so replies and checks are read too. */
static void note_status(struct rewind_points *points, enum event_type type, const cJSON *data)
{
    if (type == EVENT_VERDICT)
        points->has_rubric = rubric_result_of(data) != RUBRIC_SATISFIED;
    enum job_status if_passed = points->has_rubric ? JOB_RUNNING : JOB_DONE;
    if (type == EVENT_REPLY)
        set_status(points, is_answer(data) && !points->has_check ? if_passed : JOB_RUNNING, NULL);
    else if (type == EVENT_CHECK)
        set_status(points, json_bool(data, "passed", false) ? if_passed : JOB_RUNNING, NULL);
    else if (type == EVENT_VERDICT)
        set_status(points, if_passed, NULL);
    else if (type == EVENT_END && job_status_is_final(job_status_get(data)))
        set_status(points, job_status_get(data), json_string(data, "reason", NULL));
}

/* A job that stopped before it had its base has no files to go back to. */
static void note_preparation(struct rewind_points *points, const struct event *event,
                             const cJSON *data)
{
    enum event_type type = event->type;
    bool is_final = type == EVENT_END && job_status_is_final(job_status_get(data));
    points->has_base |= type == EVENT_BASE;
    points->is_preparing = type != EVENT_REPLY && type != EVENT_TRIED && !is_final &&
                           !(type == EVENT_MESSAGE && entry_is_from_person(data));
    if (points->is_preparing)
        points->items[0].last = event->seq;
    else if (!points->has_base)
        drop_from(points, 0);
}

void rewind_points_add_parsed(struct rewind_points *points, const struct event *event,
                              const cJSON *data)
{
    enum event_type type = event->type;
    if (points->is_preparing && points->count && event_type_is_logged(type))
        note_preparation(points, event, data);
    /* A new attempt and the next agent both begin a new conversation. */
    if (type == EVENT_START || type == EVENT_NEXT) {
        drop_from(points, 0);
        set_status(points, JOB_RUNNING, NULL);
        points->has_check = type == EVENT_NEXT || json_get(data, "checks");
        points->has_base = false;
        points->is_preparing = type == EVENT_START;
        if (type == EVENT_START)
            add_point(points, event, data);
    } else if (type == EVENT_MESSAGE && entry_is_from_person(data)) {
        add_point(points, event, data);
    } else if (type == EVENT_REWIND) {
        const cJSON *rubric = json_get(data, "rubric_state");
        points->has_rubric = rubric && rubric_result_of(rubric) != RUBRIC_SATISFIED;
        drop_from(points, json_count(data, "before", 0));
        set_status(points, job_status_get(data), json_string(data, "reason", NULL));
    } else {
        note_status(points, type, data);
    }
}

void rewind_points_add(struct rewind_points *points, const struct event *event)
{
    if (event->type == EVENT_RESULT || !event_type_is_logged(event->type))
        return;
    cJSON *data = json_parse_text(event->data);
    rewind_points_add_parsed(points, event, data);
    cJSON_Delete(data);
}

cJSON *rewind_end_event(enum job_status status, const char *reason)
{
    cJSON *end = cJSON_CreateObject();
    bool has_ended = job_status_is_final(status);
    job_status_set(end, has_ended ? status : JOB_CANCELLED);
    json_set_string(end, "reason",
                    has_ended ? reason : "it is at a point where its work was not finished");
    return end;
}

void rewind_points_release(struct rewind_points *points)
{
    drop_from(points, 0);
    free(points->items);
    free(points->reason);
    *points = (struct rewind_points){0};
}
