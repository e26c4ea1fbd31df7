/* Files are sent as the snapshot reads them, so few are in memory at once. A stat cache of the last
 * snapshot keeps unchanged files from being read. The server is still asked about those, and if it
 * has lost one, the project is read again without the cache. */
#include "cli/client/http/upload.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "actors/job/project/known_secrets.h"
#include "actors/job/project/outside_files.h"
#include "actors/job/project/snapshot_project.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/client/http/internal.h"
#include "cli/client/http/server_blobs.h"
#include "overlay/git/repository.h"
#include "store/memory/scope.h"

/* A blob store for one tree, that of the project's last upload, which it keeps in a file. */
struct last_tree {
    struct blobs blobs;
    char *path;
    struct buf bytes;
};

struct upload {
    struct server_blobs sender;
    struct last_tree last;
    const struct job_spec *spec;
    const char *clone_url;
    char *clones, *stat_caches;
    struct list skip;
    struct ignore hide, include;
    struct tree *applied;
    struct list refused; /* files in which the server found one of its secrets */
    struct snapshot snapshot;
};

static int get_tree(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    const struct buf *bytes = &((struct last_tree *)self)->bytes;
    struct hash held = hash_of(buf_text(bytes), bytes->size);
    if (!hash_equal(&held, hash))
        return error_set(err, ERR_NOT_FOUND, NULL, "that snapshot is not remembered");
    buf_resize(out, 0);
    buf_add(out, buf_text(bytes), bytes->size);
    return 0;
}

/* The file is only a cache, so a failure to write it does not fail the upload. */
static int put_tree(struct blobs *self, const struct blob *items, size_t count, struct error *err)
{
    (void)count;
    struct last_tree *last = (struct last_tree *)self;
    struct hash held = hash_of(buf_text(&last->bytes), last->bytes.size);
    /* An empty project's tree has no bytes, but its file still records that it was uploaded. */
    if (hash_equal(&held, &items->hash) && access(last->path, F_OK) == 0)
        return 0;
    buf_resize(&last->bytes, 0);
    buf_add(&last->bytes, buf_text(&items->content), items->content.size);
    if (file_replace(last->path, 0600, buf_text(&last->bytes), last->bytes.size, err) < 0)
        log_failure(LOG_DEBUG, err, "cannot remember the upload");
    return 0;
}

static const char *place_of(const struct job_spec *spec)
{
    return or_default(spec->folder, or_empty(spec->repo));
}

char *upload_name(const struct job_spec *spec)
{
    const char *ref = spec->ref;
    return xformat("%s%s%s", place_of(spec), ref ? "#" : "", ref ? ref : "");
}

static char *last_tree_path(const struct client *client, const char *name)
{
    struct hash server = hash_of(client->server, strlen(client->server));
    struct hash project = hash_of(name, strlen(name));
    char *cache = path_in_home("XDG_CACHE_HOME", ".cache", "reins");
    char *path =
        xformat("%s/uploads/%.16s/%s.tree", cache, hash_hex(&server).text, hash_hex(&project).text);
    free(cache);
    return path;
}

bool upload_was_made(const struct client *client, const char *name)
{
    char *path = last_tree_path(client, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static void open_cache(struct upload *u, const char *name)
{
    struct error err;
    char *cache = path_in_home("XDG_CACHE_HOME", ".cache", "reins");
    u->clones = path_join(cache, "clones");
    u->last.blobs = (struct blobs){.get = get_tree, .put = put_tree};
    u->last.path = last_tree_path(u->sender.client, name);
    u->stat_caches = path_parent(u->last.path);
    if (folder_make(u->stat_caches, 0700, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot make the folder for upload caches");
    file_read_at(AT_FDCWD, u->last.path, 0, GIB, &u->last.bytes);
    list_take(&u->skip, cache);
}

static bool is_folder(const struct job_spec *spec)
{
    return spec->folder && !spec->ref;
}

static int take_snapshot(struct upload *u, struct error *err)
{
    const char *ref = u->spec->ref;
    struct snapshot_request request = {.folder = u->spec->folder,
                                       .skip = &u->skip,
                                       .hide = &u->hide,
                                       .include = &u->include,
                                       .secrets = known_secrets_finder(),
                                       .seen = u->applied,
                                       .watched = outside_files_watched,
                                       .finds_uncommitted = is_folder(u->spec),
                                       .blobs = &u->sender.blobs,
                                       .trees = &u->last.blobs,
                                       .stat_cache_folder = u->stat_caches,
                                       .cancelled = http_client_of(u->sender.client)->cancelled};
    struct repository_source source = {.url = u->clone_url ? u->clone_url : place_of(u->spec),
                                       .ref = ref,
                                       .personal = true,
                                       .cache = u->clones};
    snapshot_release(&u->snapshot);
    return is_folder(u->spec) ? snapshot_folder(&request, &u->snapshot, err)
                              : repository_snapshot(&source, &request, &u->snapshot, err);
}

static void hide_refused(struct upload *u)
{
    const struct tree *tree = u->snapshot.tree;
    struct buf rules = {0};
    for (size_t i = 0; u->sender.refused.count && i < tree_count(tree); i++)
        if (map_get(&u->sender.refused, hash_hex(&tree_at(tree, i)->hash).text) &&
            !withhold_is_lifted(&u->include, tree_at(tree, i)->path))
            list_add(&u->refused, tree_at(tree, i)->path);
    withhold_add_rules(&rules, &u->refused);
    ignore_add(&u->hide, "", buf_text(&rules));
    buf_release(&rules);
}

static int send_snapshot(struct upload *u, struct error *err)
{
    if (take_snapshot(u, err) < 0)
        return -1;
    int is_whole = server_blobs_have_all(&u->sender, u->snapshot.tree, err);
    if (is_whole)
        return is_whole < 0 ? -1 : 0;
    buf_release(&u->last.bytes);
    return take_snapshot(u, err);
}

/* A file in which the server finds one of its secrets is left out, unless --include names it. Then
 * it is sent again without screening. */
static int send_files(struct upload *u, struct error *err)
{
    u->sender.screens = true;
    int result = send_snapshot(u, err);
    u->sender.screens = false;
    if (result < 0 || !u->sender.refused.count)
        return result;
    hide_refused(u);
    result = send_snapshot(u, err);
    list_extend(&u->snapshot.withheld, &u->refused);
    return result;
}

static int send_manifest(struct upload *u, struct hash *hash, struct error *err)
{
    struct buf text = {0};
    cJSON *manifest = tree_to_json(u->snapshot.tree);
    json_print(&text, manifest);
    cJSON_Delete(manifest);
    int result;
    if (text.size > LIMIT_FILE)
        result = error_set(err, ERR_USAGE, "Name it in the server's config, and use --project.",
                           "the project has too many files to upload");
    else
        result = blobs_put_one(&u->sender.blobs, &text, hash, err);
    buf_release(&text);
    return result;
}

static void print_sent(const struct upload *u, size_t sent, uint64_t bytes)
{
    if (sent)
        fprintf(stderr, "Uploaded %zu of %zu files, %.1f MiB.\n", sent,
                tree_count(u->snapshot.tree), (double)bytes / MIB);
}

static void warn_of_what_is_not_uploaded(struct snapshot *snapshot)
{
    struct buf text = {0};
    if (json_get(cJSON_GetArrayItem(snapshot->repositories, 0), "source"))
        list_add(&snapshot->warnings, "git history is not uploaded, so the sandbox has one commit; "
                                      "a project of the server's config has its history");
    if (!snapshot->dependencies.count)
        return;
    buf_puts(&text, "the installed packages in ");
    list_join(&text, &snapshot->dependencies, 5);
    buf_puts(&text, " are not uploaded; the server's \"setup\" can install them");
    list_take(&snapshot->warnings, buf_detach(&text));
}

static void add_outside_files(struct upload *u, cJSON *checkout)
{
    cJSON *files =
        outside_files_read(place_of(u->spec), or_empty(u->spec->start), true, &u->snapshot);
    outside_files_drop_hidden(files, u->snapshot.prefix ? u->snapshot.prefix : "", &u->hide);
    if (files->child)
        json_set(checkout, "outside", files);
    else
        cJSON_Delete(files);
}

/* Describes the checkout with only what the server can use without this machine's repositories. */
static cJSON *describe_checkout(struct upload *u)
{
    static const char *const sent[] = {"path", "branch", "config", "files"};
    cJSON *checkout = cJSON_CreateObject();
    cJSON *repositories = json_set(checkout, "repositories", cJSON_CreateArray());
    const cJSON *repository;
    cJSON_ArrayForEach(repository, u->snapshot.repositories) {
        cJSON *copy = json_push(repositories);
        for (size_t i = 0; i < COUNT(sent); i++)
            if (json_get(repository, sent[i]))
                json_set(copy, sent[i], cJSON_Duplicate(json_get(repository, sent[i]), true));
    }
    if (u->snapshot.prefix)
        json_set_string(checkout, "prefix", u->snapshot.prefix);
    if (u->spec->start)
        json_set_string(checkout, "start", or_empty(u->spec->start));
    if (u->snapshot.uncommitted)
        json_set(checkout, "uncommitted", cJSON_Duplicate(u->snapshot.uncommitted, true));
    if (is_folder(u->spec))
        add_outside_files(u, checkout);
    char *include = job_spec_include_rules(u->spec);
    if (*include)
        json_set_string(checkout, "include", include);
    free(include);
    if (u->snapshot.withheld.count)
        json_set_strings(checkout, "withheld", &u->snapshot.withheld);
    warn_of_what_is_not_uploaded(&u->snapshot);
    char *project = scope_of_project(u->spec, NULL);
    json_set_string(checkout, "project", project);
    free(project);
    json_set_strings(checkout, "warnings", &u->snapshot.warnings);
    return checkout;
}

static cJSON *describe(struct upload *u, const char *name, struct error *err)
{
    struct hash manifest;
    print_sent(u, u->sender.sent, u->sender.sent_bytes);
    if (send_manifest(u, &manifest, err) < 0)
        return NULL;
    cJSON *upload = cJSON_CreateObject();
    json_set_string(upload, "manifest", hash_hex(&manifest).text);
    json_set_string(upload, "name", name);
    json_set(upload, "checkout", describe_checkout(u));
    if (u->snapshot.commit)
        json_set_string(upload, "commit", u->snapshot.commit);
    return upload;
}

static int read_rules(struct upload *u, struct error *err)
{
    const cJSON *me = http_me(u->sender.client, err);
    char *hide = base_rules(json_get(json_get(me, "hide"), job_spec_agent(u->spec)));
    char *include = job_spec_include_rules(u->spec);
    int result = me ? 0 : -1;
    ignore_add(&u->hide, "", hide);
    ignore_add(&u->include, "", include);
    free(hide);
    free(include);

    return result;
}

/* A client needs no config, but if it has one, the keys that it names must not be uploaded. */
static void learn_own_secrets(struct context *context)
{
    struct error err;
    if (context_load_config(context, NULL, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot read this machine's config");
    known_secrets_learn(&context->config);
}

cJSON *upload_project(struct client *client, const struct job_spec *spec, const char *clone_url,
                      const cJSON *applied, struct error *err)
{
    struct upload u = {.spec = spec, .clone_url = clone_url, .applied = tree_from_json(applied)};
    char *name = upload_name(spec);
    server_blobs_open(&u.sender, client);
    list_take(&u.skip, context_state_folder(client->arguments));
    if (client->out)
        list_add(&u.skip, client->out);
    open_cache(&u, name);
    learn_own_secrets(&client->context);
    cJSON *upload = NULL;
    if (read_rules(&u, err) == 0 && send_files(&u, err) == 0)
        upload = describe(&u, name, err);
    server_blobs_release(&u.sender);
    snapshot_release(&u.snapshot);
    list_release(&u.skip);
    list_release(&u.refused);
    tree_drop(u.applied);
    ignore_release(&u.hide);
    ignore_release(&u.include);
    buf_release(&u.last.bytes);
    free(u.last.path);
    free(u.clones);
    free(u.stat_caches);
    free(name);
    return upload;
}
