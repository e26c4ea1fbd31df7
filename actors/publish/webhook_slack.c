/* Whatever a person or a model wrote goes only into plain_text objects, in which Slack parses no
 * markup, link or mention. The top-level text is parsed, and is all that some compatible services
 * show, so it has only fixed words, the job's id and links. */
#include "actors/publish/webhook_slack.h"

#include "base/json.h"
#include "base/plain_http.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/server_url.h"

/* Escaping makes a text up to five times as long, and a text object holds 3,000 characters. */
#define MAX_TEXT 500

static void add_escaped(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '&')
            buf_puts(out, "&amp;");
        else if (*text == '<')
            buf_puts(out, "&lt;");
        else if (*text == '>')
            buf_puts(out, "&gt;");
        else
            buf_putc(out, *text);
    }
}

static void add_link(struct buf *out, const char *url, const char *label)
{
    buf_putc(out, '<');
    add_escaped(out, url);
    buf_putc(out, '|');
    add_escaped(out, label);
    buf_putc(out, '>');
}

static const char *outcome_of(const cJSON *job)
{
    static const char *const outcomes[][2] = {{"approval", "needs an approval"},
                                              {"question", "has a question"},
                                              {"plan", "has a plan to review"},
                                              {"done", "is done"},
                                              {"failed", "failed"},
                                              {"check_failed", "failed its check"},
                                              {"limit", "reached a limit"},
                                              {"cancelled", "was cancelled"}};
    const char *key = json_string(job, "needs", json_string(job, "status", ""));
    for (size_t i = 0; i < COUNT(outcomes); i++)
        if (streq(key, outcomes[i][0]))
            return outcomes[i][1];
    return "is waiting";
}

static void add_job_name(struct buf *out, const cJSON *job, const struct config *config)
{
    const char *id = json_string(job, "id", ""), *owner = json_string(job, "owner", NULL);
    /* Without an owner, the job ran outside the server. */
    char *page = owner ? server_url_of_job(config, owner, id) : NULL;
    if (page) {
        add_link(out, page, id);
    } else {
        buf_putc(out, '`');
        add_escaped(out, id);
        buf_putc(out, '`');
    }
    free(page);
}

static char *make_headline(const cJSON *job, const struct config *config)
{
    const char *pr = json_string(job, "pr_url", "");
    struct buf line = {0};
    buf_puts(&line, "The job ");
    add_job_name(&line, job, config);
    buf_printf(&line, " %s.", outcome_of(job));
    if ((starts_with(pr, "https://") || starts_with(pr, "http://")) && !strpbrk(pr, "| \n") &&
        strlen(pr) < MAX_TEXT) {
        buf_putc(&line, ' ');
        add_link(&line, pr, "Pull request");
    }
    return buf_detach(&line);
}

static void set_plain_text(cJSON *object, const char *text)
{
    struct buf line = {0}, escaped = {0};
    text_one_line(&line, text, MAX_TEXT);
    add_escaped(&escaped, buf_text(&line));
    json_set_string(object, "type", "plain_text");
    json_set_string(object, "text", escaped.size ? escaped.data : "-"); /* it cannot be empty */
    json_set_bool(object, "emoji", false);
    buf_release(&line);
    buf_release(&escaped);
}

/* Returns the section's text object, which is still empty. */
static cJSON *add_section(cJSON *blocks)
{
    cJSON *section = json_push(blocks);
    json_set_string(section, "type", "section");
    return json_set(section, "text", cJSON_CreateObject());
}

static void add_fact(cJSON *facts, const char *label, const char *value)
{
    if (!value)
        return;
    char *text = xformat("%s: %s", label, value);
    set_plain_text(json_push(facts), text);
    free(text);
}

static void add_facts(cJSON *blocks, const cJSON *job)
{
    const cJSON *usd = json_get(json_get(job, "usage"), "usd");
    char *cost = usd ? xformat("$%.2f", usd->valuedouble) : NULL;
    cJSON *context = json_push(blocks);
    json_set_string(context, "type", "context");
    cJSON *facts = json_set(context, "elements", cJSON_CreateArray());
    add_fact(facts, "Owner", json_string(job, "owner", "the operator"));
    add_fact(facts, "Project", json_string(job, "project", NULL));
    add_fact(facts, "Cost", cost);
    add_fact(facts, "Who may answer", json_string(json_get(job, "approval"), "approvers", NULL));
    add_fact(facts, "Reason", json_string(job, "reason", NULL));
    free(cost);
}

char *webhook_slack_message(const char *notification, const struct config *config)
{
    cJSON *body = json_parse_text(notification), *message = cJSON_CreateObject();
    const cJSON *job = json_get(body, "job");
    char *headline = make_headline(job, config);
    json_set_string(message, "text", headline);
    json_set_bool(message, "unfurl_links", false);
    json_set_bool(message, "unfurl_media", false);
    cJSON *blocks = json_set(message, "blocks", cJSON_CreateArray()), *first = add_section(blocks);
    json_set_string(first, "type", "mrkdwn");
    json_set_string(first, "text", headline);
    json_set_bool(first, "verbatim", true);
    set_plain_text(add_section(blocks), json_string(job, "task", ""));
    add_facts(blocks, job);
    char *text = json_text(message);
    free(headline);
    cJSON_Delete(message);
    cJSON_Delete(body);
    return text;
}

char *webhook_slack_url(const cJSON *webhook, const atomic_bool *cancelled, struct error *err)
{
    char *url = secrets_read(json_get(webhook, "slack"), cancelled, err);
    if (!url || starts_with(url, "https://") ||
        (starts_with(url, "http://") && !plain_http_is_remote(url)))
        return url;
    free(url);
    error_fill(err, ERR_USAGE, "Give it the URL of an incoming webhook.",
               "its \"slack\" does not begin with https://");
    return NULL;
}
