/* A round is one message to the job, and the replies once the job has ended. Requests that arrive
 * meanwhile wait for the next, so that each starts from the branch's tip and gets its own reply. */
#include <ctype.h>
#include <stdio.h>

#include "actors/service/issues/internal.h"
#include "base/clock.h"

#define MAX_REQUESTS_IN_ROUND 100

size_t rounds_add_place(cJSON *places, const struct page *page, const char *thread)
{
    cJSON *place = cJSON_CreateObject();
    const cJSON *other;
    size_t number = 1;
    json_set_string(place, "repo", page->repository->key);
    json_set_bool(place, "is_pull", page->item.is_pull);
    json_set_number(place, "number", (double)page->item.number);
    json_set_string(place, "thread", thread);
    cJSON_ArrayForEach(other, places) {
        if (json_equal(other, place)) {
            cJSON_Delete(place);
            return number;
        }
        number++;
    }
    cJSON_AddItemToArray(places, place);
    return number;
}

void rounds_open(struct pass *pass, cJSON *places)
{
    cJSON *data = pass->watch.data, *round = json_set(data, "round", cJSON_CreateObject());
    cJSON *commits = json_set(round, "commits", cJSON_CreateObject());
    const cJSON *pull;
    json_set(round, "places", places);
    cJSON_ArrayForEach(pull, pass_get(pass, "pulls"))
        json_set_bool(commits, json_string(pull, "commit", ""), true);
    json_set_number(data, "rounds", json_number(data, "rounds", 0) + 1);
    json_set_number(data, "active", clock_wall());
}

/* Returns the author of the first request. */
static const char *take_requests(struct pass *pass, cJSON *places)
{
    const char *login = NULL;
    size_t taken = 0;
    for (size_t i = 0; i < pass->remark_count && taken < MAX_REQUESTS_IN_ROUND; i++) {
        struct remark *remark = &pass->remarks[i];
        if (!remark->is_request)
            continue;
        remark->is_in_round = true;
        remark->place =
            rounds_add_place(places, remark->page, json_string(remark->json, "thread", NULL));
        pass_add(pass, "handled", remark->key);
        login = or_default(login, remark_author(remark));
        taken++;
    }
    pass->request_count -= taken;
    return login;
}

static int refuse_fork(struct pass *pass, struct error *err)
{
    struct own_comment comment = {.name = "fork",
                                  .text =
                                      "No job was started: this pull request comes from a "
                                      "fork, and only this repository's branches are worked on."};
    if (comments_write(pass, &pass->pages[0], &comment, err) < 0)
        return -1;
    for (size_t i = 0; i < pass->remark_count; i++)
        if (pass->remarks[i].is_request)
            pass_add(pass, "handled", pass->remarks[i].key);
    pass_forget(pass, "waiting");
    return 0;
}

int rounds_refuse(struct pass *pass, struct error *err)
{
    for (size_t i = 0; i < pass->remark_count; i++) {
        const struct remark *remark = &pass->remarks[i];
        char name[64];
        struct own_comment comment = {.name = name, .text = remark->refusal};
        if (!remark->refusal)
            continue;
        snprintf(name, sizeof name, "refused%s", strrchr(remark->key, ' '));
        if (comments_write(pass, remark->page, &comment, err) < 0)
            return -1;
        pass_add(pass, "handled", remark->key);
        cJSON_DeleteItemFromObjectCaseSensitive(pass_get(pass, "waiting"), remark->key);
    }
    return 0;
}

/* For a new job. It keeps the pull requests of a job that was removed while they were open. */
static void forget_job(struct pass *pass)
{
    static const char *const names[] = {"told", "rounds", "outcome", "freed"};
    for (size_t i = 0; i < COUNT(names); i++)
        pass_forget(pass, names[i]);
    if (pass->is_over) {
        pass_forget(pass, "pulls");
        string_set(&pass->watch.branch, NULL);
    }
    cJSON_Delete(pass->job);
    pass->job = NULL;
}

int rounds_begin_for_requests(struct pass *pass, struct error *err)
{
    bool follows_ended_job = pass->is_over;
    if (json_bool(pass->pages[0].details, "from_fork", false))
        return refuse_fork(pass, err);
    if (follows_ended_job || !pass->job)
        forget_job(pass);
    cJSON *places = cJSON_CreateArray();
    const char *login = take_requests(pass, places);
    char *text = message_of_requests(pass, (size_t)cJSON_GetArraySize(places));
    for (size_t i = 0; i < pass->remark_count; i++)
        if (pass->remarks[i].is_in_round)
            cJSON_DeleteItemFromObjectCaseSensitive(pass_get(pass, "waiting"),
                                                    pass->remarks[i].key);
    rounds_open(pass, places);
    pass_forget(pass, "fixes");
    pass_forget(pass, "gave_up");
    if (follows_ended_job) {
        remarks_release(pass);
        pages_drop(pass, 1);
        pass->is_over = false;
    }
    int result = pass->job ? watched_job_send(pass, text, login, err)
                           : new_job_start(pass, text, login, err);
    free(text);
    return result;
}

/* Returns N for a line that begins with "[N]", or else 0. */
static size_t section_number(const char *line)
{
    char *end = NULL;
    if (line[0] != '[' || !isdigit((uint8_t)line[1]))
        return 0;
    size_t number = strtoul(line + 1, &end, 10);
    return *end == ']' ? number : 0;
}

/* Returns the part of the answer that is meant for one place, or all of it if none is. */
static char *section_of(const char *answer, size_t number)
{
    struct buf section = {0};
    size_t current = 0;
    for (const char *line = answer; *line;) {
        const char *end = line + strcspn(line, "\n");
        if (section_number(line)) {
            current = section_number(line);
            line = strchr(line, ']') + 1;
            line += strspn(line, ": ");
        }
        if (current == number && (section.size || end > line))
            buf_printf(&section, "%.*s\n", (int)(end - line), line);
        line = end + (*end == '\n');
    }
    return section.size ? buf_detach(&section) : xstrdup(answer);
}

static bool add_pushes(struct buf *out, const struct pass *pass)
{
    const cJSON *before = json_get(pass_get(pass, "round"), "commits"), *pull;
    size_t start = out->size;
    cJSON_ArrayForEach(pull, pass_get(pass, "pulls"))
        if (!json_get(before, json_string(pull, "commit", "")))
            buf_printf(out, "Pushed %.10s to %s\n\n", json_string(pull, "commit", ""),
                       json_string(pull, "url", ""));
    return out->size > start;
}

/* `number` is the place's, or 0 if it is the only one. */
static char *make_reply(const struct pass *pass, size_t number)
{
    const char *answer = json_string(pass_get(pass, "outcome"), "answer", "");
    struct buf text = {0};
    bool has_pushed = add_pushes(&text, pass);
    if (!status_add_trouble(&text, pass) && !has_pushed)
        buf_puts(&text, "No commit was pushed.\n");
    char *section = number ? section_of(answer, number) : xstrdup(answer);
    comment_add_quoted(&text, section);
    free(section);
    return buf_detach(&text);
}

static int answer_at(struct pass *pass, const cJSON *place, size_t number, struct error *err)
{
    const char *thread = json_string(place, "thread", NULL);
    int64_t round = json_count(pass->watch.data, "rounds", 0);
    bool is_only = cJSON_GetArraySize(json_get(pass_get(pass, "round"), "places")) == 1;
    struct forge_item item = {json_bool(place, "is_pull", false), json_count(place, "number", 0)};
    struct page *page = pages_find(pass, json_string(place, "repo", ""), item);
    /* The status comment stands right below the first request, and answers it, unless the next
     * round is about to overwrite it. */
    if (!page || (round == 1 && page == pass->pages && !thread && !pass->request_count))
        return 0;
    char *name = xformat("%s reply %lld.%zu", job_id_of(pass->watch.job), (long long)round, number);
    char *text = make_reply(pass, is_only ? 0 : number);
    struct own_comment comment = {.name = name, .text = text, .thread = thread};
    int result = comments_write(pass, page, &comment, err);
    free(text);
    free(name);
    return result;
}

int rounds_answer(struct pass *pass, struct error *err)
{
    const cJSON *place;
    size_t number = 0;
    bool is_wanted = pass->job && (!pass->is_over || job_status_get(pass->job) != JOB_CANCELLED);
    cJSON_ArrayForEach(place, json_get(pass_get(pass, "round"), "places"))
        if (is_wanted && answer_at(pass, place, ++number, err) < 0)
            return -1;
    pass_forget(pass, "round");
    return pass_save(pass, err);
}
