/* Decides who may start and steer a job. Only the forge's own answers count, and never a
 * webhook's payload. */
#include "actors/service/issues/internal.h"
#include "base/log.h"
#include "base/markdown.h"

const char *remark_author(const struct remark *remark)
{
    return json_string(remark->json, "author", "");
}

double remark_time(const struct remark *remark)
{
    return MAX(json_number(remark->json, "created", 0), json_number(remark->json, "updated", 0));
}

const char *remark_request(const struct pass *pass, const struct remark *remark)
{
    return json_string(pass_get(pass, "waiting"), remark->key, NULL);
}

static void add(struct pass *pass, struct page *page, enum remark_type type, const cJSON *json)
{
    static const char letters[] = {[REMARK_DESCRIPTION] = 'd',
                                   [REMARK_LABEL] = 'l',
                                   [REMARK_COMMENT] = 'c',
                                   [REMARK_REVIEW] = 'r',
                                   [REMARK_REVIEW_COMMENT] = 't'};
    int64_t id = json_count(json, "comment", json_count(json, "id", 0));
    char letter = letters[json_get(json, "comment") ? REMARK_COMMENT : type];
    bool is_empty = !*json_string(json, "body", "");
    if (comment_has_marker(json) ||
        (is_empty && type != REMARK_DESCRIPTION && type != REMARK_LABEL))
        return;
    *PUSH(pass->remarks, pass->remark_count) = (struct remark){
        .type = type,
        .page = page,
        .json = json,
        .key = xformat("%s%c%lld %c%lld", page->repository->key, page->item.is_pull ? '!' : '#',
                       (long long)page->item.number, letter, (long long)id)};
}

static void add_all(struct pass *pass, struct page *page, enum remark_type type, const cJSON *list)
{
    const cJSON *json;
    cJSON_ArrayForEach(json, list)
        add(pass, page, type, json);
}

/* The job has written the descriptions of its own pull requests. */
static void add_page(struct pass *pass, struct page *page)
{
    const cJSON *labeling, *latest = NULL;
    if (page == pass->pages && page->details)
        add(pass, page, REMARK_DESCRIPTION, page->details);
    add_all(pass, page, REMARK_COMMENT, page->comments);
    add_all(pass, page, REMARK_REVIEW, page->reviews);
    add_all(pass, page, REMARK_REVIEW_COMMENT, page->review_comments);
    cJSON_ArrayForEach(labeling, page->labelings)
        if (page_is_label(pass, json_string(labeling, "name", "")))
            latest = labeling;
    if (latest)
        add(pass, page, REMARK_LABEL, latest);
}

static bool has_mention(const struct pass *pass, const struct remark *remark)
{
    const char *body = json_string(remark->json, "body", "");
    const char *name = json_string(pass->hook, "mention", NULL);
    if (name)
        return markdown_mentions(body, name + (*name == '@'));
    return markdown_mentions(body, "reins") ||
           markdown_mentions(body, json_string(remark->page->repository->self, "login", "reins"));
}

/* A review needs no mention on the job's own pull request. On a person's, it is meant for them. */
static bool asks_for_work(const struct pass *pass, const struct remark *remark)
{
    bool is_on_own_pull = remark->page != pass->pages;
    if (remark->type == REMARK_LABEL || has_mention(pass, remark))
        return true;
    if (remark->type == REMARK_REVIEW)
        return is_on_own_pull && !streq(json_string(remark->json, "state", NULL), "approved");
    return remark->type == REMARK_REVIEW_COMMENT && is_on_own_pull &&
           !json_bool(remark->json, "is_resolved", false);
}

/* A job reads and changes all of its project's repositories. Returns 1, 0 or -1. */
static int may_write(struct pass *pass, const char *login, struct error *err)
{
    const char *host = pass->pages[0].repository->forge.host;
    int may = *login != '\0';
    if (json_get(pass->writers, login))
        return json_bool(pass->writers, login, false);
    for (size_t i = 0; may > 0 && i < pass->repositories.count; i++) {
        struct repository *repository = &pass->repositories.items[i];
        if (!streq(repository->forge.host, host)) /* a login means another person there */
            continue;
        if (pass_open_forge(pass, repository, err) < 0)
            return -1;
        may = repository->forge.kind->can_write(&repository->forge, login, err);
    }
    if (may >= 0)
        json_set_bool(pass->writers, login, may);
    return may;
}

/* Requests from before the hook are ignored. So are those that were answered by a job of which the
 * store knows nothing any more. */
static int find_start(const struct pass *pass, double *start, struct error *err)
{
    const struct page *page = &pass->pages[0];
    const cJSON *lists[] = {page->comments, page->review_comments}, *comment;
    if (sweep_read_start(pass, start, err) < 0)
        return -1;
    for (size_t i = 0; !pass_get(pass, "handled") && i < COUNT(lists); i++)
        cJSON_ArrayForEach(comment, lists[i])
            if (comment_is_own(page, comment))
                *start = MAX(*start, json_number(comment, "created", 0));
    return 0;
}

/* A label says that the issue is to be worked on, which is no news during that work. */
static bool is_needless(const struct pass *pass, const struct remark *remark)
{
    bool is_going = pass->is_busy || pass_get(pass, "start") || (pass->job && pass->page_count > 1);
    return remark->type == REMARK_LABEL && is_going && !pass->is_over;
}

/* Some people without write access may edit others' text, and forges do not say who did. So a
 * request is what its text was before any edit. Submitting a review also counts as an edit of its
 * comments, which only their authors and writers can change anyway. */
static const char *find_refusal(const struct pass *pass, const struct remark *remark)
{
    if (remark->page->is_confidential)
        return "A request in a confidential issue is ignored, since its text would reach a branch "
               "and a merge request that more people can read. Please ask in an ordinary issue.";
    if (remark->type == REMARK_COMMENT && !remark_request(pass, remark) &&
        remark_time(remark) > json_number(remark->json, "created", 0) + 1)
        return "A mention in an edited comment is ignored, since the forge does not say who "
               "edited it. Please write a new comment.";
    return NULL;
}

static void accept_request(struct pass *pass, struct remark *remark)
{
    remark->refusal = find_refusal(pass, remark);
    if (remark->refusal)
        return;
    if (!remark_request(pass, remark)) {
        if (!pass_get(pass, "waiting"))
            json_set(pass->watch.data, "waiting", cJSON_CreateObject());
        json_set_string(pass_get(pass, "waiting"), remark->key,
                        json_string(remark->json, "body", ""));
    }
    remark->is_request = true;
    pass->request_count++;
}

/* Only a comment's times show whether it was edited, so of the others only the first version that
 * is seen can ask. A resolved thread may be opened again. */
static bool is_settled(const struct remark *remark)
{
    return remark->type != REMARK_COMMENT && !json_bool(remark->json, "is_resolved", false);
}

/* A refusal is stored, so that it still holds if its author gains write access later. */
static int decide(struct pass *pass, struct remark *remark, double start, struct error *err)
{
    if (pass_has(pass, "handled", remark->key))
        return 0;
    if (!asks_for_work(pass, remark)) {
        if (is_settled(remark) && remark_time(remark) >= start)
            pass_add(pass, "handled", remark->key);
        return 0;
    }
    if (remark_time(remark) < start || is_needless(pass, remark)) {
        pass_add(pass, "handled", remark->key);
        return 0;
    }
    /* The issue still takes requests while one of its pull requests is open. */
    if (!remark->page->is_open && (remark->page != pass->pages || pass->is_over))
        return 0;
    int may = may_write(pass, remark_author(remark), err);
    if (may > 0) {
        accept_request(pass, remark);
    } else if (may == 0) {
        log_info("ignored a request in %s, since %.100s has no write access", remark->key,
                 remark_author(remark));
        pass_add(pass, "handled", remark->key);
    }
    return MIN(may, 0);
}

static int compare(const void *left, const void *right)
{
    const struct remark *a = left, *b = right;
    double order[] = {(b->type == REMARK_DESCRIPTION) - (a->type == REMARK_DESCRIPTION),
                      json_number(a->json, "created", 0) - json_number(b->json, "created", 0),
                      (double)a->type - (double)b->type,
                      json_number(a->json, "id", 0) - json_number(b->json, "id", 0)};
    for (size_t i = 0; i < COUNT(order); i++)
        if (order[i] != 0)
            return order[i] < 0 ? -1 : 1;
    return 0;
}

int remarks_read(struct pass *pass, struct error *err)
{
    double start;
    if (find_start(pass, &start, err) < 0)
        return -1;
    for (size_t i = 0; i < pass->page_count; i++)
        add_page(pass, &pass->pages[i]);
    if (pass->remark_count)
        qsort(pass->remarks, pass->remark_count, sizeof *pass->remarks, compare);
    for (size_t i = 0; i < pass->remark_count; i++)
        if (decide(pass, &pass->remarks[i], start, err) < 0)
            return -1;
    return 0;
}

void remarks_release(struct pass *pass)
{
    for (size_t i = 0; i < pass->remark_count; i++)
        free(pass->remarks[i].key);
    free(pass->remarks);
    pass->remarks = NULL;
    pass->remark_count = 0;
    pass->request_count = 0;
}
