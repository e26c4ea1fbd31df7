/* Writes comments on the forge, each with a hidden first line by which a later pass finds it. */
#include "actors/publish/escape_markdown.h"
#include "actors/service/issues/internal.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "config/secret_cache.h"

#define MAX_QUOTED                                                                                 \
    (12 * KIB) /* escapes can make it four times as long, and GitHub takes 64 KiB                  \
                */
#define WRAP_COLUMN 90
/* How long a forge may keep working on a request whose sender has died or given up. */
#define SETTLE_S 5

bool comment_has_marker(const cJSON *comment)
{
    return starts_with(json_string(comment, "body", ""), OWN_COMMENT_START);
}

bool comment_is_own(const struct page *page, const cJSON *comment)
{
    return comment_has_marker(comment) && streq(json_string(comment, "author", ""),
                                                json_string(page->repository->self, "login", NULL));
}

/* A forge does not wrap the lines of a code block. A line that begins with a slash could be a
 * quick action on GitLab. */
static void add_wrapped(struct buf *out, const char *text)
{
    size_t column = 0;
    for (const char *at = text; *at; at++) {
        bool wraps = *at == ' ' && column && column + strcspn(at + 1, " \n") >= WRAP_COLUMN;
        if (*at == '/' && !column)
            buf_putc(out, ' ');
        buf_putc(out, wraps ? '\n' : *at);
        column = wraps || *at == '\n' ? 0 : column + 1;
    }
}

void comment_add_quoted(struct buf *out, const char *text)
{
    struct buf capped = {0}, wrapped = {0};
    if (!*text)
        return;
    char *redacted = xstrdup(text);
    secrets_redact(redacted, strlen(redacted));
    text_cap(&capped, redacted, strlen(redacted), MAX_QUOTED);
    add_wrapped(&wrapped, buf_text(&capped));
    escape_markdown_block(out, buf_text(&wrapped));
    buf_release(&wrapped);
    buf_release(&capped);
    free(redacted);
}

static const cJSON *find(const struct page *page, const char *marker)
{
    const cJSON *lists[] = {page->comments, page->review_comments}, *comment;
    for (size_t i = 0; i < COUNT(lists); i++)
        cJSON_ArrayForEach(comment, lists[i])
            if (comment_is_own(page, comment) &&
                starts_with(json_string(comment, "body", ""), marker))
                return comment;
    return NULL;
}

/* If the thread is gone or takes no reply, the comment goes to the discussion. */
static int post(struct page *page, const char *thread, const char *body, struct error *err)
{
    const struct forge *forge = &page->repository->forge;
    const cJSON *comment;
    cJSON_ArrayForEach(comment, page->review_comments) {
        if (!streq(json_string(comment, "thread", ""), thread))
            continue;
        int result = forge->kind->reply(forge, page->item.number, comment, body, err);
        if (result == 0 || error_may_pass(err))
            return result;
        break;
    }
    cJSON *made = forge->kind->create_comment(forge, page->item, body, err);
    if (!made)
        return -1;
    cJSON_AddItemToArray(page->comments, made);
    return 0;
}

/* No forge takes an idempotency key. So the attempt is written down, and if its outcome is unknown,
 * only a discussion that was read well after it shows that the comment is missing. */
static int create(struct pass *pass, struct page *page, const char *thread, const char *body,
                  struct error *err)
{
    double settled = json_number(pass->watch.data, "posting", 0) + SETTLE_S;
    if (pass->began < settled) {
        pass->again_s = MAX(settled - clock_wall(), 0.01);
        return error_set(err, ERR_BUSY, NULL, "the forge may still be storing a comment");
    }
    json_set_number(pass->watch.data, "posting", clock_wall());
    if (pass_save(pass, err) < 0)
        return -1;
    int result = post(page, thread, body, err);
    if (result < 0 && error_may_pass(err)) {
        struct error ignored; /* the earlier time is stored */
        json_set_number(pass->watch.data, "posting", clock_wall());
        pass_save(pass, &ignored);
        return -1;
    }
    pass_forget(pass, "posting");
    return result;
}

static int update(const struct page *page, const cJSON *old, const char *body, struct error *err)
{
    const struct forge *forge = &page->repository->forge;
    if (streq(json_string(old, "body", ""), body))
        return 0;
    cJSON *updated =
        forge->kind->update_comment(forge, page->item, json_count(old, "id", 0), body, err);
    int result = updated ? 0 : -1;
    cJSON_Delete(updated);
    return result;
}

static int write_comment(struct pass *pass, struct page *page, const struct own_comment *comment,
                         struct error *err)
{
    struct buf body = {0};
    int result = 0;
    buf_printf(&body, OWN_COMMENT_START "%s -->\n", comment->name);
    const cJSON *old = find(page, body.data);
    buf_printf(&body, "\n%s", comment->text);
    buf_trim(&body);
    if (!old)
        result = create(pass, page, comment->thread, body.data, err);
    else if (comment->is_updated)
        result = update(page, old, body.data, err);
    buf_release(&body);
    return result;
}

int comments_write(struct pass *pass, struct page *page, const struct own_comment *comment,
                   struct error *err)
{
    if (!page->details || write_comment(pass, page, comment, err) == 0)
        return 0;
    if (error_may_pass(err))
        return -1;
    log_failure(LOG_ERROR, err, "cannot comment on %s", json_string(page->details, "url", ""));
    return 0;
}
