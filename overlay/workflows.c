/* CI runs whatever a pushed branch defines, before any review and often with the repository's
 * secrets. */
#include "overlay/workflows.h"
#include "base/ignore.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"

static const char ci_patterns[] =
    "**/.github/workflows\n**/.github/actions\n**/.github/workflow-templates\naction.y*ml\n"
    "**/.gitea/workflows\n**/.gitea/actions\n**/.forgejo/workflows\n**/.forgejo/actions\n"
    "*.gitlab-ci*\n**/.gitlab/ci\n**/.gitlab/**/*.y*ml\n"
    ".circleci\n.buildkite\nbuildkite.y*ml\n.woodpecker*\n.drone.*\n.travis.y*ml\n.cirrus.*\n"
    "Jenkinsfile*\n*.jenkinsfile\n*azure-pipelines*.y*ml\n.azure-pipelines\n.azuredevops\n"
    "bitbucket-pipelines.y*ml\nappveyor.y*ml\n.appveyor.y*ml\ncloudbuild*.y*ml\ncloudbuild*.json\n"
    "buildspec*.y*ml\n.semaphore\n.tekton\n.teamcity\n.harness\n/.build.y*ml\n/.builds\n"
    "codemagic.y*ml\nbitrise.y*ml\n";
/* A link or a file in place of one of these folders redirects or removes all the workflows in
 * it. */
static const char *const folders[] = {".github", ".gitea", ".forgejo", ".gitlab"};

static bool defines_ci(const struct ignore *rules, const char *prefix, const char *path)
{
    char *whole = path_fold_case(path_join(prefix, path));
    bool found = ignore_covers(rules, whole);
    for (size_t i = 0; i < COUNT(folders); i++)
        found |= streq(whole, folders[i]);
    free(whole);
    return found;
}

static bool is_yaml(const char *path)
{
    return ends_with(path, ".yml") || ends_with(path, ".yaml");
}

/* GitLab and Azure include YAML files from anywhere, by path or by a pattern. */
static void add_included(struct ignore *rules, const char *text)
{
    const char *separators = " \t\r\n\"'[]{},:";
    for (const char *at = text + strspn(text, separators); *at; at += strspn(at, separators)) {
        char *word = xmemdup(at, strcspn(at, separators));
        at += strlen(word);
        char *rule = xformat("/%s", word + strspn(word, "/"));
        if (is_yaml(word))
            ignore_add(rules, "", rule);
        free(rule);
        free(word);
    }
}

/* Repeats until no new file is found, because an included file may include others. */
static void follow_includes(struct ignore *rules, const struct tree *base, const char *prefix,
                            struct blobs *blobs)
{
    struct ignore pipelines = {.folds_case = true};
    struct map read = {0};
    struct buf text = {0};
    struct error err;
    ignore_add(&pipelines, "", "/.gitlab-ci.y*ml\n/azure-pipelines.y*ml\n");
    for (size_t before = SIZE_MAX; before != read.count;) {
        before = read.count;
        for (size_t i = 0; i < tree_count(base); i++) {
            const struct entry *file = tree_at(base, i);
            if (!is_yaml(file->path) || !defines_ci(&pipelines, prefix, file->path) ||
                !map_add(&read, file->path))
                continue;
            if (blobs->get(blobs, &file->hash, &text, &err) < 0) {
                log_failure(LOG_WARN, &err, "cannot look for CI includes in %s", file->path);
                continue;
            }
            add_included(&pipelines, buf_text(&text));
            add_included(rules, buf_text(&text));
        }
    }
    buf_release(&text);
    map_release(&read, NULL);
    ignore_release(&pipelines);
}

/* Returns the longest part of a pattern that is in every path that it matches. */
static char *required_text(const char *pattern)
{
    const char *best = pattern;
    size_t best_size = 0;
    if (strpbrk(pattern, "[\\"))
        return xstrdup("");
    for (const char *at = pattern; *at; at += strspn(at, "*?/")) {
        size_t size = strcspn(at, "*?/");
        if (size > best_size) {
            best = at;
            best_size = size;
        }
        at += size;
    }
    return xmemdup(best, best_size);
}

/* Searching for plain text is many times faster than matching the patterns, and rules out nearly
 * every path. */
static bool contains_any(const struct list *texts, const char *prefix, const char *path)
{
    char *whole = path_fold_case(path_join(prefix, path));
    bool found = false;
    for (size_t i = 0; !found && i < texts->count; i++)
        found = strstr(whole, texts->items[i]) != NULL;
    free(whole);
    return found;
}

void workflows_list_changed(const struct view *view, const char *prefix, struct blobs *blobs,
                            struct list *paths)
{
    struct ignore rules = {.folds_case = true};
    bool has_yaml = false;
    ignore_add(&rules, "", ci_patterns);
    for (size_t i = 0; i < tree_count(view->changes); i++)
        has_yaml |= is_yaml(tree_at(view->changes, i)->path);
    if (has_yaml)
        follow_includes(&rules, view->base, prefix, blobs);
    struct list hints = {0};
    for (size_t i = 0; i < rules.count; i++)
        list_take(&hints, required_text(rules.rules[i].pattern));
    for (size_t i = 0; i < COUNT(folders); i++)
        list_add(&hints, folders[i]);
    for (size_t i = 0; i < tree_count(view->changes); i++) {
        const char *path = tree_at(view->changes, i)->path;
        if (contains_any(&hints, prefix, path) && defines_ci(&rules, prefix, path))
            list_add(paths, path);
    }
    list_release(&hints);
    ignore_release(&rules);
}
