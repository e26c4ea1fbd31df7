/* Writes a pull request's description. The facts that reins can guarantee come first. Everything
 * that others wrote, even a file's name, is in fenced blocks, where it cannot hide text, imitate
 * reins, load images or trigger anything. */
#include "actors/publish/escape_markdown.h"
#include "actors/publish/internal.h"
#include "base/text.h"
#include "base/visible.h"
#include "config/secret_cache.h"
#include "overlay/workflows.h"
#include "store/job/checks.h"

/* GitHub limits a description to 65,536 characters. */
#define MAX_ANSWER_BYTES 30000
#define MAX_TASK_BYTES 8000
#define MAX_COMMAND_BYTES 3000
#define MAX_LIST_BYTES 2500
/* A fenced block does not wrap long lines, so prose is wrapped at this width. */
#define LINE_BYTES 110

/* Secrets are redacted before the text is truncated, because half of a secret would no longer be
 * recognized. */
static void add_capped(struct buf *out, const char *given, size_t max_bytes)
{
    char *text = xstrdup(given);
    struct buf shown = {0}, capped = {0};
    secrets_redact(text, strlen(text));
    visible_text(&shown, text);
    text_cap(&capped, buf_text(&shown), shown.size, max_bytes);
    escape_markdown_block(out, buf_text(&capped));
    buf_release(&capped);
    buf_release(&shown);
    free(text);
}

static void wrap_lines(char *text)
{
    char *line = text, *space = NULL;
    for (char *at = text; *at; at++) {
        if (*at == ' ')
            space = at;
        if (*at == '\n') {
            line = at + 1;
        } else if (at - line >= LINE_BYTES && space && space > line) {
            *space = '\n';
            line = space + 1;
        }
    }
}

/* The text is escaped as well as fenced, because a squash merge can turn the description into a
 * commit message, where fences have no effect. */
static void add_prose(struct buf *out, const char *heading, const char *given, size_t max_bytes)
{
    struct buf text = {0}, escaped = {0};
    for (const char *at = given; *at; at++)
        if (*at != '\r' || at[1] != '\n')
            buf_putc(&text, *at);
    secrets_redact(text.data, text.size);
    escape_markdown_text(&escaped, buf_text(&text));
    if (escaped.size)
        wrap_lines(escaped.data);
    buf_printf(out, "### %s\n", heading);
    add_capped(out, buf_text(&escaped), max_bytes);
    buf_release(&escaped);
    buf_release(&text);
}

static void add_paths(struct buf *out, const char *sentence, const struct list *paths)
{
    struct buf names = {0}, escaped = {0};
    size_t shown = 0;
    if (!paths->count)
        return;
    for (; shown < paths->count && names.size < MAX_LIST_BYTES; shown++) {
        visible_name(&names, paths->items[shown]);
        buf_putc(&names, '\n');
    }
    if (shown < paths->count)
        buf_printf(&names, "and %zu more\n", paths->count - shown);
    secrets_redact(names.data, names.size);
    escape_markdown_text(&escaped, buf_text(&names));
    buf_printf(out, "%s\n", sentence);
    add_capped(out, buf_text(&escaped), MAX_LIST_BYTES + 500);
    buf_release(&escaped);
    buf_release(&names);
}

static void add_check_result(struct buf *out, const struct publish_context *p)
{
    if (p->uncommitted_files.count || p->deleted_files.count)
        buf_printf(out, "**The files of commit %s were not checked.** The check ran on other files",
                   p->commit);
    else if (*p->folder)
        buf_printf(out,
                   "Its check passed. It ran on commit %s, together with the job's other "
                   "repositories",
                   p->commit);
    else if (*p->prefix)
        buf_printf(out,
                   "Its check passed. It ran on the project's folder alone, as commit %s has it",
                   p->commit);
    else if (p->hidden_count)
        buf_printf(out, "Its check passed. It ran on the files of commit %s", p->commit);
    else
        buf_printf(out, "Its check passed. It ran on exactly the files of commit %s", p->commit);
    if (p->hidden_count)
        buf_printf(out, ", without %zu that the job was not given", p->hidden_count);
    buf_puts(out, p->state.check_commands.count ? ":\n" : ".\n\n");
}

static void add_setup(struct buf *out, const struct list *warnings)
{
    bool ran_before_changes = false;
    for (size_t i = 0; i < warnings->count; i++)
        ran_before_changes |= starts_with(warnings->items[i], CHECK_SETUP_WARNING);
    if (ran_before_changes)
        buf_puts(out, "**Setup ran only before the changes**, so what it built or installed for "
                      "the check is from the unchanged project.\n\n");
}

static void add_check(struct buf *out, const struct publish_context *p)
{
    const struct list *commands = &p->state.check_commands;
    struct list check_scripts = {0}, packages = {0};
    if (p->state.check_status != CHECK_PASSING) {
        buf_puts(out, "It had no check.\n\n");
        return;
    }
    add_check_result(out, p);
    for (size_t i = 0; i < commands->count; i++)
        add_capped(out, commands->items[i], MAX_COMMAND_BYTES);
    add_setup(out, &p->state.warnings);
    add_paths(
        out,
        "It had uncommitted or included files, which the commit lacks or has in another version:",
        &p->uncommitted_files);
    add_paths(out, "It lacked these files of the commit:", &p->deleted_files);
    if (*p->prefix)
        add_paths(out, "The project's folder is:", &(struct list){(char *[]){p->prefix}, 1});
    json_strings(json_get(p->state.base, "dependencies"), &packages);
    add_paths(out, "It may have used the packages that were installed in:", &packages);
    check_files_changed(p, &check_scripts);
    add_paths(out, "**The job changed the check's own script, or what that runs:**",
              &check_scripts);
    list_release(&packages);
    list_release(&check_scripts);
}

static void add_origin(struct buf *out, const struct publish_context *p)
{
    struct buf names[2] = {{0}};
    visible_name(&names[0], p->state.model_name);
    visible_name(&names[1], job_id_of(p->request->key));
    for (size_t i = 0; i < COUNT(names); i++)
        for (char *at = names[i].data; at && (at = strchr(at, '`'));)
            *at = '\'';
    buf_printf(out, "Written by a model (`%s`) in the reins job `%s`.\n\n",
               names[0].size ? names[0].data : "unknown", buf_text(&names[1]));
    buf_release(&names[0]);
    buf_release(&names[1]);
}

/* With "append", an earlier round may have changed them. */
static void add_workflows(struct buf *out, const struct publish_context *p)
{
    struct list paths = {0};
    workflows_list_changed(&p->whole, p->prefix, &p->request->store->blobs, &paths);
    add_paths(out, "**It changes CI workflows.** A person asked for this push:", &paths);
    list_release(&paths);
}

char *pr_description_make(const struct publish_context *p)
{
    struct buf body = {0};
    /* The answer of a later round is only about that round's commit. */
    const char *first_answer = p->settings.append ? p->state.published_answer : NULL;
    add_origin(&body, p);
    requester_add_sentence(&body, p->job->requested_by);
    closes_add_sentence(&body, p);
    add_check(&body, p);
    add_workflows(&body, p);
    add_prose(&body, "The model's answer", or_default(first_answer, or_empty(p->state.answer)),
              MAX_ANSWER_BYTES);
    add_prose(&body, "Task", or_empty(p->state.spec.task), MAX_TASK_BYTES);
    return buf_detach(&body);
}
