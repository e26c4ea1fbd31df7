/* A scan that reuses the last one must agree with a scan that has no cache, after any edit.
 * REINS_SEEDS sets how many random orders are tried. */
#include <poll.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/spawner.h"
#include "overlay/memory_blobs.h"
#include "overlay/snapshot.h"
#include "tests/unit/unit.h"

#define SECRET "the-known-secret"

/* Each is run in the project, with a folder in $D, a file in $F and a new number in $N. It may
 * fail, since an earlier edit may have removed what it needs. */
static const char *const file_edits[] = {
    "echo $N >$F",
    "echo $N >$D/new && mv $D/new $F",
    "cp -p $F ../old && tr 0-9 1-90 <../old >$F && touch -r ../old $F",
    "echo $N >$D/f$N",
    "echo $N >$D/$(printf 'odd\\377 *')",
    "rm $F",
    "chmod +x $F",
    "ln -sfn $N $D/link",
    "rm -f $F && mkdir $F && echo $N >$F/in",
    "mv b/c ../c$N && mkdir b/c && echo $N >b/c/x",
    "echo $N >empty/deep/er/f$N; mkdir -p empty$N/deep",
    "echo $N >only/objects/x.c",
    "echo '!*.o' >only/objects/.gitignore",
    "echo $N >>quiet/.gitignore; echo '!y' >>quiet/.gitignore",
    "echo $N >build/f$N",
    "rm a/z.o && mkdir a/z.o && touch a/z.o/pyvenv.cfg",
    "touch build/pyvenv.cfg",
    "touch env/conda-meta/history",
    "mkdir -p ../target && touch ../target/pyvenv.cfg",
    "echo y >>$D/.gitignore",
    "echo '!build' >>.gitignore",
    "echo '* filter=lfs' >>.gitattributes",
    "echo version https://git-lfs.github.com/spec/v1 >$F",
    "echo $N >pointer",
    ("echo " SECRET " >$F"),
    "echo $N >leak",
    "echo $N >$D/.env",
    "echo $N >>.netrc",
    "touch $D/CLAUDE.local.md",
    "echo $N >hidden/f$N",
    "echo x >>$HOME/.config/git/ignore",
    "printf '[core]\\nexcludesFile = ~/rules\\n' >$HOME/included",
    "echo y >>$HOME/rules",
    "printf '[core]\\neol = crlf\\n' >$HOME/.config/git/config",
    "git -C b init -q",
    "echo $N >nested/f$N",
    "git -C nested commit -q --allow-empty -m $N",
    "echo x >>nested/.git/info/exclude",
};

static const char *const git_edits[] = {
    "git add -A; git commit -qm $N",
    "echo $N >$F; git commit -qm $N -- $F",
    "git add -f a/z.o",
    "git rm -q --cached a/w && echo w >>.git/info/exclude",
    "rm a/w",
    "git reset -q --soft HEAD^",
    "git checkout -qb b$N",
    "git branch -f trunk HEAD; git branch -m main old$N",
    "git update-ref refs/remotes/origin/main HEAD",
    "git pack-refs --all",
    "git checkout -q --detach",
    "git stash -q",
    "git update-index --skip-worktree b/y && rm b/y",
    "git config core.autocrlf input",
    "git config filter.lfs.clean cat",
    "echo '[core] ignoreCase' >$(git rev-parse --git-common-dir)/more",
    "echo x >>$(git rev-parse --git-path info/exclude)",
    "git rev-parse HEAD >$(git rev-parse --git-path MERGE_HEAD)",
    "echo '*.c' >>../.gitignore",
};

static const char setup[] =
    "mkdir -p a b/c empty/deep/er only/objects quiet build env/conda-meta hidden $HOME/.config/git;"
    "for f in x y a/x a/y a/w a/z.o b/x b/y b/c/x b/c/y only/objects/x.o quiet/y build/x hidden/x "
    ".netrc; do echo 0 >$f; done;"
    "echo " SECRET " >leak; echo version https://git-lfs.github.com/spec/v1 >pointer;"
    "printf '*.o\\nbuild\\nCLAUDE.local.md\\nvenv\\n' >.gitignore; echo '*' >quiet/.gitignore;"
    "ln -s ../target venv;"
    "printf '[user]\\nname = a\\nemail = a@b\\n[init]\\ndefaultBranch = main\\n"
    "[include]\\npath = included\\n' >$HOME/.gitconfig;"
    "git init -q nested; echo 0 >nested/x; git -C nested commit -q --allow-empty -m 0";

#define COMMIT "git config include.path more; git add -A; git commit -qm 0"

struct project {
    char *scratch, *folder, *cache;
    struct memory_blobs pool;
    struct ignore hide, include;
    const char *secret;
    unsigned seed, edits;
};

static const char *known_secret;

static bool finds_secret(const char *bytes, size_t size)
{
    return memmem(bytes, size, known_secret, strlen(known_secret));
}

static void run(struct project *p, const char *script)
{
    static const char *const folders[] = {".", "a", "b", "b/c"};
    const char *folder = folders[(size_t)rand_r(&p->seed) % COUNT(folders)];
    char *command =
        xformat("cd %s && D=%s F=%s/%c N=%u && { %s; } >/dev/null 2>&1; true", p->folder, folder,
                folder, "xy"[rand_r(&p->seed) % 2], ++p->edits, script);
    struct list argv = {0};
    struct spawn_io io = {.timeout_s = 60};
    struct error err;
    list_add_all(&argv, "sh", "-c", command, NULL);
    assert_ok(spawn_and_wait(&(struct spawn){.argv = &argv, .inherit_env = true}, &io, &err));
    spawn_io_release(&io);
    list_release(&argv);
    free(command);
}

static struct snapshot scan(struct project *p, const char *cache)
{
    static const char *const watched[] = {"CLAUDE.local.md", NULL};
    struct snapshot snapshot;
    struct error err;
    known_secret = p->secret;
    struct snapshot_request request = {.folder = p->folder,
                                       .hide = &p->hide,
                                       .include = &p->include,
                                       .secrets = {.found = finds_secret,
                                                   .max_length = strlen(p->secret),
                                                   .fingerprint = (uint32_t)strlen(p->secret)},
                                       .watched = watched,
                                       .finds_uncommitted = true,
                                       .blobs = &p->pool.blobs,
                                       .stat_cache_folder = cache};
    assert_ok(snapshot_folder(&request, &snapshot, &err));
    return snapshot;
}

/* Releases the snapshot. */
static char *describe(struct snapshot snapshot)
{
    const struct list *lists[] = {&snapshot.dependencies, &snapshot.withheld, &snapshot.watched,
                                  &snapshot.warnings};
    struct buf text = {0};
    for (size_t i = 0; i < COUNT(lists); i++) {
        list_join(&text, lists[i], SIZE_MAX);
        buf_putc(&text, '\n');
    }
    buf_printf(&text, "%s %s %s\n", hash_hex(&snapshot.hash).text, or_null(snapshot.commit),
               or_null(snapshot.prefix));
    json_print(&text, snapshot.repositories);
    if (snapshot.uncommitted)
        json_print(&text, snapshot.uncommitted);
    for (size_t i = 0; i < tree_count(snapshot.tree); i++)
        buf_printf(&text, " %s", tree_at(snapshot.tree, i)->path);
    snapshot_release(&snapshot);
    return buf_detach(&text);
}

static void expect_as_cold(struct project *p, struct snapshot warm, const char *edit)
{
    char *cache = path_join(p->scratch, "caches/cold");
    char *got = describe(warm), *wanted = describe(scan(p, cache));
    check(streq(got, wanted), "after edit %u, `%s`:\n%s\ninstead of\n%s", p->edits, edit, got,
          wanted);
    assert_int_equal(folder_remove_at(AT_FDCWD, cache), 0);
    free(cache);
    free(got);
    free(wanted);
}

/* Scans until the result can be reused, which it can once the last edit is no longer recent.
 * Returns the walk's id. */
static char *settle(struct project *p)
{
    char *id = NULL;
    for (double deadline = clock_steady() + 30; !id;) {
        check(clock_steady() < deadline, "no scan can be reused after edit %u", p->edits);
        struct snapshot snapshot = scan(p, p->cache);
        id = xstrdup(snapshot.walk_id);
        snapshot_release(&snapshot);
        poll(NULL, 0, id ? 0 : 10);
    }
    return id;
}

static void open_project(struct project *p, unsigned seed, const char *finish)
{
    struct error err;
    *p = (struct project){.scratch = scratch_make(), .secret = SECRET, .seed = seed};
    char *home = path_join(p->scratch, "home");
    p->folder = path_join(p->scratch, "top/project");
    p->cache = path_join(p->scratch, "caches/warm");
    assert_ok(folder_make(p->folder, 0700, &err));
    /* git gets its environment from the spawner. */
    setenv("HOME", home, 1);
    unsetenv("XDG_CONFIG_HOME");
    spawner_stop();
    assert_ok(spawner_start(&err));
    memory_blobs_init(&p->pool);
    ignore_add(&p->hide, "", "hidden");
    run(p, setup);
    run(p, finish);
    free(home);
}

static void close_project(struct project *p)
{
    memory_blobs_release(&p->pool);
    ignore_release(&p->hide);
    ignore_release(&p->include);
    free(p->folder);
    free(p->cache);
    scratch_remove(p->scratch);
}

/* Makes one in `step` of the edits, in a random order. */
static void try_edits(const char *finish, bool has_git, size_t step)
{
    unsigned seeds = (unsigned)atoi(or_default(getenv("REINS_SEEDS"), "1"));
    for (unsigned seed = 1; seed <= seeds; seed++) {
        struct project p;
        const char *edits[COUNT(file_edits) + COUNT(git_edits)];
        size_t count = has_git ? COUNT(edits) : COUNT(file_edits);
        memcpy(edits, file_edits, sizeof file_edits);
        memcpy(edits + COUNT(file_edits), git_edits, sizeof git_edits);
        open_project(&p, seed, finish);
        for (size_t left = count; left > count - count / step; left--) {
            size_t pick = (size_t)rand_r(&p.seed) % left;
            free(settle(&p));
            run(&p, edits[pick]);
            expect_as_cold(&p, scan(&p, p.cache), edits[pick]);
            edits[pick] = edits[left - 1];
        }
        close_project(&p);
    }
}

TEST(edits_in_a_repository)
{
    try_edits("git init -q; " COMMIT, true, 1);
}

TEST(edits_without_git)
{
    try_edits("true", false, 3);
}

TEST(edits_in_a_subfolder)
{
    try_edits("git init -q ..; " COMMIT, true, 6);
}

TEST(edits_in_a_linked_worktree)
{
    try_edits("git init -q ../main; git -C ../main commit -q --allow-empty -m 0;"
              "git -C ../main worktree add -q ../linked; mv ../linked/.git .; " COMMIT,
              true, 6);
}

static void expect_walk(struct project *p, const char *edit, bool is_needed)
{
    char *id = settle(p);
    run(p, edit);
    struct snapshot snapshot = scan(p, p->cache);
    check(streq(id, snapshot.walk_id) != is_needed, "`%s` %s a walk", edit,
          is_needed ? "needs" : "does not need");
    expect_as_cold(p, snapshot, edit);
    free(id);
}

TEST(ordinary_edits_need_no_walk)
{
    struct project p;
    open_project(&p, 1, "git init -q; " COMMIT);
    expect_walk(&p, "true", false);
    expect_walk(&p, "echo 1 >a/x; chmod +x y", false);
    expect_walk(&p, "echo 2 >a/new && mv a/new a/x", false);
    expect_walk(&p, "mkdir build/more; echo 3 >build/x; echo 3 >a/z.o", false);
    expect_walk(&p, "echo 4 >a/new", true);
    close_project(&p);
}

TEST(a_large_file_is_added_once_its_secret_is_gone)
{
    struct project p;
    open_project(&p, 1, "truncate -s 2M large; echo " SECRET " >>large");
    expect_walk(&p, "truncate -s 2M large", true);
    close_project(&p);
}

TEST(every_part_of_a_large_project_is_checked)
{
    struct project p;
    open_project(&p, 1, "mkdir many; cd many; seq 1000 2999 | xargs touch");
    expect_walk(&p, "for f in many/*; do echo 1 >$f; done", false);
    close_project(&p);
}

TEST(another_request_gets_its_own_result)
{
    struct project p;
    open_project(&p, 1, "git init -q; " COMMIT);
    free(settle(&p));
    ignore_add(&p.hide, "", "b");
    expect_as_cold(&p, scan(&p, p.cache), "hide");
    free(settle(&p));
    ignore_add(&p.include, "", "build\nleak");
    expect_as_cold(&p, scan(&p, p.cache), "include");
    expect_walk(&p, "echo 1 >build/new", true);
    free(settle(&p));
    p.secret = "0";
    expect_as_cold(&p, scan(&p, p.cache), "another secret");
    close_project(&p);
}

TEST(a_damaged_cache_is_not_used)
{
    static const char *const damage[] = {"truncate -s -7 $f", "sed -i s/leak/leek/g $f",
                                         "echo x >$f"};
    struct project p;
    open_project(&p, 1, "git init -q; " COMMIT);
    for (size_t i = 0; i < COUNT(damage); i++) {
        char *script = xformat("for f in %s/*; do %s; done", p.cache, damage[i]);
        expect_walk(&p, script, true);
        free(script);
    }
    close_project(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_in_a_repository),
        cmocka_unit_test(edits_without_git),
        cmocka_unit_test(edits_in_a_subfolder),
        cmocka_unit_test(edits_in_a_linked_worktree),
        cmocka_unit_test(ordinary_edits_need_no_walk),
        cmocka_unit_test(a_large_file_is_added_once_its_secret_is_gone),
        cmocka_unit_test(every_part_of_a_large_project_is_checked),
        cmocka_unit_test(another_request_gets_its_own_result),
        cmocka_unit_test(a_damaged_cache_is_not_used)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
