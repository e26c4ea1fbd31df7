/* The history cache, against git's own idea of what leads to a commit. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "overlay/git/history_cache.h"
#include "tests/unit/git_folders.h"

#define KEY "PuTTY-User-Key-File-3"
#define COMMIT "git add -Af; git commit -q --allow-empty -m "

/* What a job gets. */
struct opened {
    struct history history;
    struct list warnings;
};

static size_t max_cache_bytes;

static struct opened open_with(const cJSON *repository, struct tree *base, char *cache)
{
    struct opened opened = {0};
    struct error err;
    char *path = path_absolute(NULL, cache);
    struct history_request request = {.hide = "hidden\n",
                                      .base = base,
                                      .secrets = {.found = has_secret},
                                      .cache = path,
                                      .max_cache_bytes = max_cache_bytes};
    assert_ok(history_open(&opened.history, repository, &request, &opened.warnings, &err));
    free(path);
    return opened;
}

/* The base has the project's files, except for those with the known secret. */
static struct opened open_head(char *cache)
{
    sh("rm -rf base; mkdir base; cd project; grep -rLZ --exclude-dir=.git " SECRET
       " . | xargs -0r cp --parents -t ../base");
    cJSON *repository = repository_at("");
    struct tree *base = tree_of_folder("base");
    struct opened opened = open_with(repository, base, cache);
    tree_drop(base);
    cJSON_Delete(repository);
    return opened;
}

static void close_opened(struct opened *opened)
{
    history_release(&opened->history);
    list_release(&opened->warnings);
}

static void unpack(const struct history *history)
{
    sh("rm -rf box; git init -q --template= box "
       "--object-format=$(git -C project rev-parse --show-object-format)");
    upload_history(history, "box", "");
    sh("git -C project rev-parse HEAD >box/.git/HEAD");
}

/* Returns the objects, the refs and the warnings, and releases `opened`. */
static char *describe(struct opened *opened)
{
    struct buf text = {0};
    unpack(&opened->history);
    list_join(&text, &opened->warnings, 10);
    char *all = output_of("cd box; git cat-file --batch-all-objects --batch-check; ls .git/shallow "
                          "2>&1 || :; sort .git/packed-refs 2>&1 || :");
    buf_printf(&text, "\n%s", all);
    free(all);
    close_opened(opened);
    return buf_detach(&text);
}

/* The sandbox must have every object that leads to HEAD, except for blobs that replace refs hide,
 * and besides those only the replacement trees. */
static void assert_exact(const struct history *history)
{
    unpack(history);
    assert_owned(
        output_of("cd project; git rev-list HEAD >../commits\n"
                  "git show-ref -d --tags | grep -Ff ../commits | sed 's/.* //; s/.{}$//' | xargs "
                  "-r git for-each-ref >../tags\n"
                  "{ echo HEAD; cut -d' ' -f1 ../tags; } | git rev-list --objects --stdin "
                  "--no-object-names | sort >../wanted\n"
                  "cd ../box; git for-each-ref refs/tags | diff - ../tags || :\n"
                  "git cat-file --batch-all-objects --batch-check='%%(objectname)' >../got\n"
                  "git for-each-ref --format='%%(objectname)' refs/replace | sort -u - ../wanted |"
                  " comm -13 - ../got\n"
                  "git log -p >/dev/null\n"
                  "git --no-replace-objects cat-file --batch-all-objects --batch | grep -ac " SECRET
                  " || :\n"
                  "if grep -q replace .git/packed-refs; then git config extensions.partialclone o\n"
                  "  comm -23 ../wanted ../got | git -C ../project cat-file --batch-check |"
                  " grep -v blob || :\n"
                  "else comm -23 ../wanted ../got; fi; git fsck --no-dangling 2>&1"),
        "0");
}

static void assert_head_is_exact(void)
{
    struct opened opened = open_head("cache");
    check(opened.history.count, "no history: %s", opened.warnings.items[0]);
    assert_exact(&opened.history);
    close_opened(&opened);
}

static size_t count_of(char *text)
{
    size_t count = strtoul(text, NULL, 10);
    free(text);
    return count;
}

static size_t cache_bytes(void)
{
    return count_of(output_of("find cache -type f -exec cat {} + | wc -c"));
}

static size_t count_packs(const struct history *history)
{
    size_t count = 0;
    for (size_t i = 0; i < history->count; i++)
        count += ends_with(history->files[i].name, ".pack");
    return count;
}

/* Each step gets a number of its own as $n, and some earlier commit as $old. */
static const char *const steps[] = {
    "echo $n >d/f$((n % 5)); " COMMIT "$n",
    "echo $((n % 3)) >d/f$((n % 4)); " COMMIT "$n",
    "seq $n $((n * 40)) >big; " COMMIT "$n; echo $n >a; " COMMIT "$n",
    "echo $n >>a; git commit -qa --allow-empty --amend -m $n",
    "git checkout -qf --detach $old",
    "git checkout -qf --detach $old; echo $n >branch; " COMMIT "$n",
    "git merge -q -X ours -m $n $old >/dev/null 2>&1 || git reset -q --hard",
    "git tag light/$n $old",
    "git tag -am $n note$n $old",
    "git tag -am $n inner $old; git -c advice.nestedTag=false tag -am $n outer$n inner;"
    "git tag -d inner >/dev/null",
    "git tag -l | head -1 | xargs -r git tag -d >/dev/null; git tag -am $n tree$n HEAD^{tree}",
    "git gc -q --prune=now",
    "echo $n >.env; " COMMIT "$n",
    "rm -f .env conf d/key; " COMMIT "$n",
    "echo $((n % 2)) " SECRET " >conf; " COMMIT "$n",
    "echo " KEY " $((n % 3)) >d/key; " COMMIT "$n",
    "echo harmless >d/key; " COMMIT "$n",
    "cp a .env; " COMMIT "$n; rm .env; echo $n >a; " COMMIT "$n",
};

static void run_random_history(unsigned seed)
{
    char *scratch = enter_scratch();
    bool is_shallow = seed % 3 == 2;
    sh("git init -q --template= --object-format=%s origin; cd origin; mkdir d; : >d/empty\n"
       "for n in 1 2 3; do seq $n 500 >a; " COMMIT "$n; done\n"
       "git clone -q --template= %s file://$PWD ../project",
       seed % 3 == 1 ? "sha256" : "sha1", is_shallow ? "--depth=2" : "");
    for (unsigned n = 10, state = seed; n < 34; n++) {
        const char *step = steps[pick(&state, COUNT(steps))];
        sh("cd project; git branch keep%u; all=($(git rev-list --branches --topo-order))\n"
           "n=%u old=${all[%u %% ${#all[@]}]}; export GIT_COMMITTER_DATE='%u +0000'; %s",
           n, n, pick(&state, 1000), 1700000000 + pick(&state, 1000), step);
        if (is_shallow && n == 25)
            sh("git -C project fetch -q --unshallow");
        struct opened cached = open_head("cache");
        check(cached.history.count, "seed %u: %s", seed, cached.warnings.items[0]);
        assert_exact(&cached.history);
        /* Which credentials are omitted must not depend on what was cached. */
        sh("rm -rf empty");
        struct opened fresh = open_head("empty");
        char *expected = describe(&fresh);
        assert_owned(describe(&cached), expected);
        free(expected);
    }
    leave_scratch(scratch);
}

TEST(random_histories_have_exactly_what_leads_to_the_commit)
{
    const char *seeds = getenv("REINS_SEEDS");
    for (unsigned seed = 0; seed < strtoul(or_default(seeds, "3"), NULL, 10); seed++)
        run_random_history(seed);
}

static void import_commits(unsigned count)
{
    sh("cd project; git init -q --template= -b main; for ((n = 0; n < %u; n++)); do\n"
       "printf 'commit refs/heads/main\\ncommitter t <t> %%d +0000\\ndata 0\\n"
       "M 644 inline f%%d\\ndata <<E\\n%%d\\nE\\n' $((1700000000 + n)) $((n %% 9)) $n\n"
       "done | git fast-import --quiet; git reset -q --hard",
       count);
}

TEST(new_commits_add_little_and_packs_stay_few)
{
    char *scratch = enter_scratch();
    import_commits(1200);
    assert_head_is_exact();
    size_t first = cache_bytes();
    sh("cd project; echo amended >f0; git commit -qa --amend -m amended");
    assert_head_is_exact();
    assert_in_range(cache_bytes() - first, 1, first / 20);
    for (unsigned n = 0; n < 20; n++) {
        size_t before = cache_bytes();
        sh("cd project; echo new %u >f1; " COMMIT "new", n);
        struct opened opened = open_head("cache");
        assert_in_range(count_packs(&opened.history), 3, 7);
        assert_in_range(cache_bytes() - before, 1, first / 10);
        close_opened(&opened);
    }
    assert_head_is_exact();
    leave_scratch(scratch);
}

/* Returns how many times git ran. */
static size_t reopen(struct hash *id)
{
    sh(": >started");
    struct opened opened = open_head("cache");
    *id = history_id(&opened.history);
    close_opened(&opened);
    return count_of(output_of("wc -l <started"));
}

TEST(a_cached_commit_starts_no_process_until_a_tag_changes)
{
    char *scratch = enter_scratch();
    struct hash first, id;
    import_commits(3);
    sh("cd project; git tag deep/down/v1; echo A=1 >.env; " COMMIT "env\n"
       "git rm -q --cached .env; git commit -qm untracked");
    assert_true(reopen(&first));
    /* A tag folder that has just changed is read again, until its time can be trusted. */
    for (int tries = 0; reopen(&id); tries++)
        assert_true(tries < 200);
    sh("cd project; git branch other; git status -s");
    assert_true(!reopen(&id) && hash_equal(&id, &first));
    sh("git -C project tag deep/down/v2");
    assert_true(reopen(&id) && !hash_equal(&id, &first));
    sh("git -C project tag -d deep/down/v2");
    assert_true(reopen(&id) && hash_equal(&id, &first));
    sh("rm project/.env");
    assert_true(reopen(&id) && !hash_equal(&id, &first));
    leave_scratch(scratch);
}

static void assert_refused(const char *reason)
{
    struct opened opened = open_head("cache");
    assert_true(!opened.history.count && opened.warnings.count == 1);
    assert_has(opened.warnings.items[0], reason);
    close_opened(&opened);
}

TEST(a_refusal_holds_for_later_commits_but_not_for_earlier_ones)
{
    char *scratch = enter_scratch();
    import_commits(3);
    assert_head_is_exact();
    sh("cd project; cp f0 hidden; " COMMIT "1");
    assert_refused("\"hide\"");
    sh("cd project; rm hidden; " COMMIT "2");
    assert_refused("\"hide\"");
    sh("cd project; git reset -q --hard HEAD~2");
    assert_head_is_exact();
    sh("cd project; git tag -am " SECRET " v1");
    assert_refused("message");
    sh("cd project; git tag -d v1");
    assert_head_is_exact();
    sh("cd project; " COMMIT SECRET "; " COMMIT "later");
    assert_refused("message");
    leave_scratch(scratch);
}

TEST(a_damaged_cache_is_rebuilt)
{
    static const char *const damage[] = {"for f in *.pack; do echo x 1<>$f; done", "rm *.idx",
                                         "truncate -s 99 *.entry", "echo x | tee text-*",
                                         "rm *.entry; truncate -s 40 *.pack; : >draft"};
    char *scratch = enter_scratch();
    import_commits(3);
    assert_head_is_exact();
    for (size_t i = 0; i < COUNT(damage); i++) {
        sh("cd cache/*; %s", damage[i]);
        assert_head_is_exact();
    }
    leave_scratch(scratch);
}

/* Each child has a spawner of its own, as another reins process would. */
static pid_t open_in_child(const cJSON *repository)
{
    pid_t pid = fork();
    if (pid == 0) {
        struct error err;
        if (spawner_start(&err) < 0)
            _exit(1);
        _exit(!open_with(repository, NULL, "cache").history.count);
    }
    return pid;
}

TEST(concurrent_and_killed_processes_leave_a_sound_cache)
{
    char *scratch = enter_scratch();
    struct error err;
    import_commits(30);
    for (int round = 0; round < 6; round++) {
        pid_t children[3];
        sh("cd project; echo round %d >f0; " COMMIT "new", round);
        cJSON *repository = repository_at("");
        spawner_stop();
        for (size_t i = 0; i < COUNT(children); i++)
            children[i] = open_in_child(repository);
        poll(NULL, 0, 8 * round);
        kill(children[0], SIGKILL);
        history_cache_clear(round % 2 ? "cache" : "none");
        for (size_t i = 0; i < COUNT(children); i++) {
            int status;
            assert_true(waitpid(children[i], &status, 0) > 0 && (i == 0 || status == 0));
        }
        assert_ok(spawner_start(&err));
        assert_head_is_exact();
        cJSON_Delete(repository);
    }
    leave_scratch(scratch);
}

TEST(the_cache_keeps_to_its_limit)
{
    char *scratch = enter_scratch();
    import_commits(1);
    max_cache_bytes = 250 * KIB;
    for (int n = 0; n < 6; n++) {
        /* The first histories are unrelated, and the later ones grow past the limit. */
        sh("cd project; head -c 100000 /dev/urandom >noise; " COMMIT "noise %s",
           n < 3 ? "--amend" : "");
        assert_head_is_exact();
        assert_in_range(cache_bytes(), n < 4 ? 100000 : 0, max_cache_bytes);
    }
    sh("git -C project reset -q --hard HEAD~3");
    cJSON *repository = repository_at("");
    for (int n = 0; n < 4; n++) {
        json_set_string(repository, "path", number_key((uint64_t)n).text);
        struct opened opened = open_with(repository, NULL, "cache");
        assert_in_range(cache_bytes(), 100000, max_cache_bytes);
        close_opened(&opened);
    }
    size_t bytes = cache_bytes();
    assert_int_equal(history_cache_clear("cache"), bytes);
    assert_owned(output_of("ls cache"), "");
    max_cache_bytes = 0;
    cJSON_Delete(repository);
    leave_scratch(scratch);
}

/* Git 2.37 and later know the file that prevents it. */
TEST(git_does_not_touch_a_large_pack)
{
    char *scratch = enter_scratch();
    import_commits(1);
    sh("cd project; head -c 1100000 /dev/urandom >noise; " COMMIT "noise");
    assert_head_is_exact();
    assert_owned(output_of("cd box; touch -d @99 .git/objects/pack/*.pack\n"
                           "git hash-object -w ../project/f0 >/dev/null\n"
                           "stat -c %%Y .git/objects/pack/*.pack; git branch all\n"
                           "git repack -dq --cruft; git gc -q; git fsck 2>&1"),
                 "99");
    leave_scratch(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_histories_have_exactly_what_leads_to_the_commit),
        cmocka_unit_test(new_commits_add_little_and_packs_stay_few),
        cmocka_unit_test(a_cached_commit_starts_no_process_until_a_tag_changes),
        cmocka_unit_test(a_refusal_holds_for_later_commits_but_not_for_earlier_ones),
        cmocka_unit_test(a_damaged_cache_is_rebuilt),
        cmocka_unit_test(concurrent_and_killed_processes_leave_a_sound_cache),
        cmocka_unit_test(the_cache_keeps_to_its_limit),
        cmocka_unit_test(git_does_not_touch_a_large_pack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
