#include "overlay/checkout.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/libgit.h"

/* Takes `path`. */
static void add_rules(struct checkout *checkout, const char *folder, char *path)
{
    struct buf text = {0};
    if (file_read_at(AT_FDCWD, path, O_NONBLOCK, 4 * MIB, &text) == 0)
        ignore_add(&checkout->ignore, folder, buf_text(&text));
    buf_release(&text);
    free(path);
}

static void read_rules(struct checkout *checkout, git_repository *repository, const char *top)
{
    git_config *config = NULL;
    git_buf named = {0};
    const char *settings = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (git_repository_config(&config, repository) == 0 &&
        git_config_get_path(&named, config, "core.excludesfile") == 0)
        add_rules(checkout, "", path_join(top, named.ptr));
    else if (settings && *settings)
        add_rules(checkout, "", path_join(settings, "git/ignore"));
    else if (home)
        add_rules(checkout, "", path_join(home, ".config/git/ignore"));
    git_buf_dispose(&named);
    git_config_free(config);
    add_rules(checkout, "", path_join(git_repository_commondir(repository), "info/exclude"));

    for (const char *at = checkout->prefix; *at;) {
        char *above = xmemdup(checkout->prefix, (size_t)(at - checkout->prefix));
        add_rules(checkout, above, xformat("%s/%s/.gitignore", top, above));
        free(above);
        at = strchrnul(at + 1, '/');
    }
}

static void track(struct checkout *checkout, const char *folder, const char *name)
{
    char *path = xformat("%s%s", folder, name);
    for (char *slash; map_add(&checkout->tracked, path) && (slash = strrchr(path, '/'));)
        *slash = '\0';
    free(path);
}

static int track_in_tree(const char *folder, const git_tree_entry *entry, void *checkout)
{
    track(checkout, folder, git_tree_entry_name(entry));
    return 0;
}

static void read_tracked(struct checkout *checkout, git_repository *repository)
{
    git_index *index = NULL;
    git_object *tree = NULL;
    if (git_repository_index(&index, repository) == 0) {
        for (size_t i = 0; i < git_index_entrycount(index); i++)
            track(checkout, "", git_index_get_byindex(index, i)->path);
    } else if (git_revparse_single(&tree, repository, "HEAD^{tree}") == 0) {
        /* libgit2 reads neither a split nor a sparse index; the last commit is nearly the same. */
        git_tree_walk((git_tree *)tree, GIT_TREEWALK_PRE, track_in_tree, checkout);
    }
    git_object_free(tree);
    git_index_free(index);
}

/* The nearest folder with a .git in it; found without libgit2, which is slow to start. */
static char *find_top(const char *folder, bool climb)
{
    for (char *top = xstrdup(folder);;) {
        char *marker = path_join(top, ".git"), *above = path_parent(top);
        bool found = access(marker, F_OK) == 0, last = !climb || same(above, top);
        if (!found)
            string_set(&top, last ? NULL : above);
        free(marker);
        free(above);
        if (found || last)
            return top;
    }
}

static void read_repository(struct checkout *checkout, const char *top, const char *folder)
{
    git_repository *repository;
    git_oid head;
    libgit_start();
    if (git_repository_open_ext(&repository, top, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0) {
        checkout->warning = xformat("cannot read the git repository in %s, so tracked files that "
                                    "match .gitignore are not in the workspace",
                                    top);
        return;
    }
    read_tracked(checkout, repository);
    /* A folder in which the repository above tracks nothing is a project of its own. */
    const char *prefix = path_inside(folder, top);
    checkout->in_git = !*prefix || map_get(&checkout->tracked, prefix);
    if (checkout->in_git) {
        string_set(&checkout->prefix, prefix);
        read_rules(checkout, repository, top);
        if (git_reference_name_to_id(&head, repository, "HEAD") == 0)
            checkout->commit = xstrdup(git_oid_tostr_s(&head));
    } else {
        map_release(&checkout->tracked, NULL);
    }
    git_repository_free(repository);
}

void checkout_read(struct checkout *checkout, const char *folder, bool climb)
{
    *checkout = (struct checkout){.prefix = xstrdup("")};
    char *top = find_top(folder, climb);
    if (top)
        read_repository(checkout, top, folder);
    free(top);
}

void checkout_release(struct checkout *checkout)
{
    free(checkout->prefix);
    free(checkout->commit);
    free(checkout->warning);
    map_release(&checkout->tracked, NULL);
    ignore_release(&checkout->ignore);
}
