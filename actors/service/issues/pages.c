/* Reads issues and pull requests from the forge. */
#include <strings.h>

#include "actors/service/issues/internal.h"

/* A token that has lost its access gets a 404 too, and that must not end the job. */
static int confirm_removal(const struct pass *pass, const struct forge *forge, struct error *err)
{
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    if (!pass->watch.job)
        return 0;
    cJSON *repository = forge->kind->get_repository(forge, err);
    int result = repository ? 0 : -1;
    cJSON_Delete(repository);
    return result;
}

static int add_page(struct pass *pass, struct repository *repository, struct forge_item item,
                    struct error *err)
{
    if (pass_open_forge(pass, repository, err) < 0)
        return -1;
    const struct forge *forge = &repository->forge;
    cJSON *details = item.is_pull ? forge->kind->get_pull(forge, item.number, err)
                                  : forge->kind->get_issue(forge, item.number, err);
    if (!details && confirm_removal(pass, forge, err) < 0)
        return -1;
    *PUSH(pass->pages, pass->page_count) =
        (struct page){.repository = repository,
                      .item = item,
                      .details = details,
                      .is_confidential = json_bool(details, "is_confidential", false),
                      .is_open = streq(json_string(details, "state", NULL), "open")};
    return 0;
}

int pages_read_first(struct pass *pass, struct error *err)
{
    const struct watch_key *key = &pass->watch.key;
    struct forge_item item = {.is_pull = key->type == WATCH_PULL, .number = key->number};
    return add_page(pass, repositories_find(&pass->repositories, key->repo), item, err);
}

bool page_is_label(const struct pass *pass, const char *name)
{
    return strcasecmp(name, json_string(pass->hook, "label", "reins")) == 0;
}

static int read_labelings(const struct pass *pass, struct page *page, struct error *err)
{
    const struct forge *forge = &page->repository->forge;
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(page->details, "labels")) {
        if (!page_is_label(pass, name->valuestring))
            continue;
        page->labelings = forge->kind->list_labelings(forge, page->item.number, err);
        return page->labelings ? 0 : -1;
    }
    return 0;
}

static bool has_review_of(const struct page *page, const cJSON *comment)
{
    const cJSON *review;
    cJSON_ArrayForEach(review, page->reviews)
        if (json_count(review, "id", 0) == json_count(comment, "review", -1))
            return true;
    return false;
}

/* GitLab's comments do not name their review, so any of them may belong to a new one. */
static bool may_lack_review(const struct page *page)
{
    const cJSON *comment;
    cJSON_ArrayForEach(comment, page->review_comments)
        if (!has_review_of(page, comment))
            return true;
    return false;
}

/* A review that is submitted between two requests must not be split over two rounds. */
static int read_reviews(struct page *page, struct error *err)
{
    const struct forge *forge = &page->repository->forge;
    page->reviews = forge->kind->list_reviews(forge, page->item.number, err);
    while (page->reviews) {
        int count = cJSON_GetArraySize(page->reviews);
        cJSON_Delete(page->review_comments);
        page->review_comments = forge->kind->list_review_comments(forge, page->item.number, err);
        if (!may_lack_review(page))
            break;
        cJSON_Delete(page->reviews);
        page->reviews = forge->kind->list_reviews(forge, page->item.number, err);
        if (cJSON_GetArraySize(page->reviews) == count)
            break;
    }
    return page->reviews && page->review_comments ? 0 : -1;
}

static int read_discussion(const struct pass *pass, struct page *page, struct error *err)
{
    const struct forge *forge = &page->repository->forge;
    if (!page->details)
        return 0;
    page->comments = forge->kind->list_comments(forge, page->item, err);
    if (!page->comments)
        return -1;
    return page->item.is_pull ? read_reviews(page, err) : read_labelings(pass, page, err);
}

/* The issue's comments are read before the state of its pull requests. Otherwise a request that
 * follows a closing could go to the old job, and be cancelled with it. */
int pages_read_rest(struct pass *pass, struct error *err)
{
    const cJSON *pull;
    if (read_discussion(pass, &pass->pages[0], err) < 0)
        return -1;
    cJSON_ArrayForEach(pull, pass_get(pass, "pulls")) {
        const char *repo = json_string(pull, "repo", "");
        struct repository *repository = repositories_find(&pass->repositories, repo);
        struct forge_item item = {.is_pull = true, .number = json_count(pull, "number", 0)};
        if (repository && !pages_find(pass, repo, item) &&
            add_page(pass, repository, item, err) < 0)
            return -1;
    }
    for (size_t i = 1; i < pass->page_count; i++)
        if (read_discussion(pass, &pass->pages[i], err) < 0)
            return -1;
    return 0;
}

struct page *pages_find(const struct pass *pass, const char *repo, struct forge_item item)
{
    for (size_t i = 0; i < pass->page_count; i++) {
        struct page *page = &pass->pages[i];
        if (streq(page->repository->key, repo) && page->item.is_pull == item.is_pull &&
            page->item.number == item.number)
            return page;
    }
    return NULL;
}

void pages_drop(struct pass *pass, size_t kept)
{
    while (pass->page_count > kept) {
        struct page *page = &pass->pages[--pass->page_count];
        cJSON_Delete(page->details);
        cJSON_Delete(page->comments);
        cJSON_Delete(page->labelings);
        cJSON_Delete(page->reviews);
        cJSON_Delete(page->review_comments);
    }
}
