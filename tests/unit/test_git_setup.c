/* A workspace that is made from an earlier base, against one that is made from nothing. */
#include "actors/vm/git_setup.h"
#include "tests/unit/git_folders.h"

#define COMMIT "git add -Af 2>/dev/null; git commit -q --allow-empty -m "

struct base {
    cJSON *repositories;
    struct tree *files;
    struct history history;
};

/* The file "settings" has more keys for the top repository. */
static struct base take_base(const char *paths, bool with_history)
{
    struct base base = {.repositories = cJSON_CreateArray(), .files = tree_of_folder("project")};
    struct history_request request = {
        .hide = "", .base = base.files, .cache = path_absolute(NULL, "cache")};
    struct list folders = {0}, warnings = {0};
    struct error err;
    list_add(&folders, "");
    list_split(&folders, paths, ' ');
    for (size_t i = 0; i < folders.count; i++) {
        cJSON *repository = repository_at(folders.items[i]);
        cJSON_AddItemToArray(base.repositories, repository);
        if (with_history)
            assert_ok(history_open(&base.history, repository, &request, &warnings, &err));
    }
    char *text = output_of("cat settings 2>/dev/null || echo {}");
    cJSON *settings = json_of(text);
    json_merge(base.repositories->child, settings);
    cJSON_Delete(settings);
    free(text);
    free(request.cache);
    list_release(&folders);
    list_release(&warnings);
    return base;
}

static void release_base(struct base *base)
{
    cJSON_Delete(base->repositories);
    tree_drop(base->files);
    history_release(&base->history);
}

static char *run_script(struct buf *script, const char *folder)
{
    unlink("script");
    write_file_at(".", "script", script);
    buf_release(script);
    return output_of("cd %s; env -i PATH=$OLDPWD/bin:$PATH bash ../script 2>../errors || "
                     "{ cat ../errors; false; }",
                     folder);
}

/* Every file gets the same mtime. A changed one is written before the old one is removed, so that
 * it cannot get the same inode. */
static void upload_files(const struct tree *old, const struct tree *files, const char *folder)
{
    struct buf script = {0};
    for (size_t i = 0; i < tree_count(old); i++)
        if (!entry_same(tree_at(old, i), tree_find(files, tree_at(old, i)->path)))
            buf_printf(&script, "f=%s; mv $f $(mktemp -p ../old); rmdir -p ./${f%%/*} 2>&- || :\n",
                       tree_at(old, i)->path);
    buf_puts(&script, "changed=(");
    for (size_t i = 0; i < tree_count(files); i++)
        if (!entry_same(tree_at(files, i), tree_find(old, tree_at(files, i)->path)))
            buf_printf(&script, " %s", tree_at(files, i)->path);
    sh("mkdir -p old %s; cd %s; %s); [ \"$changed\" ] || exit 0\n"
       "(cd ../project; cp --parents -t ../%s ${changed[@]}); touch -d @1000000 ${changed[@]}",
       folder, folder, script.data, folder);
    buf_release(&script);
}

static char *set_up(const struct base *base, const struct tree *old, const char *folder,
                    const char *kept)
{
    struct buf text = {0};
    upload_files(old, base->files, folder);
    upload_history(&base->history, folder, kept);
    for (int i = 0; i < cJSON_GetArraySize(base->repositories); i++) {
        char *name = xformat(GIT_SETUP_LIST "%d", i);
        git_setup_list_files(&text, base->repositories, i, base->files);
        write_file_at(folder, name, &text);
        buf_release(&text);
        free(name);
    }
    git_setup_add_script(&text, base->repositories);
    return run_script(&text, folder);
}

static char *describe(const char *folder, char *output)
{
    char *text = output_of(
        "cd %s; { find . -name .git -prune -o -print | sort\n"
        "for git in $(find . -name .git | sort); do ( cd $git/.. 2>&- || cd ${git%%.git}\n"
        "  git rev-parse --absolute-git-dir HEAD; git show-ref; git config --local -l\n"
        "  git ls-files --stage -t; git cat-file --batch-all-objects --batch-check\n"
        "  git fsck --no-dangling; git diff-files --name-only\n"
        "  cd $(git rev-parse --git-dir); tail -v HEAD info/* reins-start\n"
        "  ls -I reins-packs . modules 2>&- || : )\n"
        "done; } 2>&1 | sed \"s|$PWD||\"",
        folder);
    char *all = xformat("%s\n%s", output, text);
    free(text);
    free(output);
    return all;
}

/* Turns "box" from the base `old` into `base`, and returns the history files that were kept. */
static char *assert_reuse_works(const struct base *old, const struct base *base, bool is_trusted)
{
    struct buf script = {0};
    sh("rm -rf fresh");
    char *expected = describe("fresh", set_up(base, NULL, "fresh", ""));
    git_setup_add_reuse_script(&script, old->repositories, base->repositories, &base->history,
                               is_trusted);
    char *kept = run_script(&script, "box");
    char *actual = describe("box", set_up(base, old->files, "box", kept));
    if (!streq(actual, expected)) {
        write_file_at(".", "expected", &(struct buf){.data = expected, .size = strlen(expected)});
        write_file_at(".", "actual", &(struct buf){.data = actual, .size = strlen(actual)});
        sh("diff expected actual");
    }
    free(expected);
    free(actual);
    return kept;
}

/* Each step gets a number of its own as $n. A changed file often keeps its size. */
static const char *const steps[] = {
    "echo $n >d/f$((n % 4))",
    "echo $n >a; echo $n >lib/a; echo $n >lib/inner/a",
    "echo $((n % 2)) >d/same$((n % 3))",
    "rm -f d/f* d/same0 lib/b",
    "echo $n >lib/b; chmod $((n % 2 ? 755 : 644)) a",
    "if [ -f x ]; then rm x; mkdir x; echo $n >x/y; else rm -rf x; echo $n >x; fi",
    (COMMIT "$n"),
    ("(cd lib/inner; " COMMIT "$n); (cd lib; " COMMIT "$n); " COMMIT "$n; git tag -am $n v$n"),
    "git reset -q HEAD~ 2>/dev/null || :",
    "if [ -e .gitattributes ]; then rm .gitattributes; else echo '* text' >.gitattributes; fi",
    "sed -i \"1s/.*/[submodule \\\"lib$n\\\"]/\" .gitmodules",
    "echo \"{'config': {'core.autocrlf': '$((n % 2))'}}\" >../settings",
    "echo \"{'filters': ['f'], 'files': {'attributes': 'a filter=f'}}\" >../settings",
    "echo \"{'files': {'attributes': 'crlf working-tree-encoding=UTF-16'}}\" >../settings",
    ("echo \"{'files': {'sparse-checkout': '/a'}, 'config': {'core.sparsecheckout': 'true'}}\" "
     ">../settings"),
    "rm -f ../settings",
};

static void make_project(const char *object_format)
{
    sh("cd project; mkdir -p d lib/inner; printf 'one\\r\\n' | tee crlf >d/crlf\n"
       "printf '[submodule \"lib\"]\\npath = lib\\nurl = /none\\n' >.gitmodules\n"
       "printf '[submodule \"inner\"]\\npath = inner\\nurl = /none\\n' >lib/.gitmodules\n"
       "for d in lib/inner lib .; do (cd $d; git init -q --template= --object-format=%s\n"
       "echo 10 >a; " COMMIT "first); done",
       object_format);
}

static void run_random_changes(unsigned seed)
{
    char *scratch = enter_scratch();
    bool with_history = seed % 2;
    make_project(seed % 3 == 2 ? "sha256" : "sha1");
    /* The script has a shortcut for small projects. */
    if (seed % 4 == 3)
        sh("cd project; mkdir many; seq 1000 | split -l 1 -a 3 - many/; " COMMIT "many");
    struct base old = take_base("lib lib/inner", with_history);
    free(set_up(&old, NULL, "box", ""));
    for (unsigned n = 11, state = seed; n < 23; n++) {
        for (int i = 0; i < 2; i++)
            sh("cd project; n=%u; { %s; } || :", 2 * n + pick(&state, 2),
               steps[pick(&state, COUNT(steps))]);
        with_history ^= pick(&state, 8) == 0;
        struct base base = take_base("lib lib/inner", with_history);
        free(assert_reuse_works(&old, &base, pick(&state, 8) != 0));
        release_base(&old);
        old = base;
    }
    release_base(&old);
    leave_scratch(scratch);
}

TEST(a_reused_base_equals_a_new_one)
{
    const char *seeds = getenv("REINS_SEEDS");
    for (unsigned seed = 0; seed < strtoul(or_default(seeds, "2"), NULL, 10); seed++)
        run_random_changes(seed);
}

/* Git would notice the change to "a" only by reading the file. */
TEST(unchanged_files_are_not_read_and_submodules_stay_in_place)
{
    for (int with_history = 0; with_history < 2; with_history++) {
        char *scratch = enter_scratch();
        struct buf script = {0};
        make_project("sha1");
        struct base old = take_base("lib lib/inner", with_history);
        free(set_up(&old, NULL, "box", ""));
        char *inode = output_of("stat -c %%i box/.git/modules/lib/modules/inner/objects");
        sh("cd project; echo 11 >d/new; " COMMIT "new");
        struct base base = take_base("lib lib/inner", with_history);
        git_setup_add_reuse_script(&script, old.repositories, base.repositories, &base.history,
                                   true);
        char *kept = run_script(&script, "box");
        assert_true(!with_history || strstr(kept, "lib/inner/.git/objects/pack/pack-"));
        sh("sed -i 's/^exec [^ ]*/& -c core.trustctime=false/' bin/git\n"
           "for f in box/a box/lib/a; do echo 99 1<>$f; touch -d @1000000 $f; done");
        free(set_up(&base, old.files, "box", kept));
        assert_owned(output_of("cd box; git show :a :d/new; git -C lib show :a"), "10\n11\n10");
        assert_owned(output_of("stat -c %%i box/.git/modules/lib/modules/inner/objects"), inode);
        free(inode);
        free(kept);
        release_base(&old);
        release_base(&base);
        leave_scratch(scratch);
    }
}

TEST(a_small_clean_project_runs_git_twice)
{
    char *scratch = enter_scratch();
    make_project("sha1");
    sh("cd project; rm -r lib .gitmodules; " COMMIT "plain");
    struct base base = take_base("", true);
    sh(": >started");
    free(set_up(&base, NULL, "box", ""));
    assert_owned(output_of("wc -l <started; cd box; git diff-files; git log --format=%%s"),
                 "2\nplain\nfirst");
    release_base(&base);
    leave_scratch(scratch);
}

TEST(only_packs_with_an_obsolete_file_are_rewritten)
{
    char *scratch = enter_scratch();
    make_project("sha1");
    sh("cd project; rm -r lib; head -c 14000000 /dev/urandom | split -b 500000 - d/part");
    struct base old = take_base("", false);
    free(set_up(&old, NULL, "box", ""));
    sh("ls -i box/.git/objects/pack/*.pack >before; echo changed >project/d/partaa");
    struct base base = take_base("", false);
    free(assert_reuse_works(&old, &base, true));
    assert_owned(output_of("wc -l <before; ls -i box/.git/objects/pack/*.pack >after;"
                           "wc -l <after; grep -cFf before after"),
                 "4\n4\n3");
    release_base(&old);
    release_base(&base);
    leave_scratch(scratch);
}

TEST(nothing_that_a_job_did_to_git_remains)
{
    static const struct {
        const char *script;
        int kept; /* the number of files */
    } jobs[] = {
        {"git tag t; git commit -qm x --allow-empty; mkdir -p .git/hooks/a; chmod 0 .git/hooks", 2},
        {"echo x 1<>$(ls .git/objects/pack/*.pack)", 1},
        {"cd .git/objects/pack; mv *.idx ../../../../idx; ln -s ../../../../idx $(ls | sed "
         "s/pack$/idx/)",
         1},
        {"git gc -q; git -C lib commit -qm x --allow-empty; : >'.git/a objects'", -1},
        {"mv .git ../elsewhere; ln -s ../elsewhere .git", 0},
    };
    char *scratch = enter_scratch();
    make_project("sha1");
    struct base base = take_base("lib lib/inner", true);
    free(set_up(&base, NULL, "box", ""));
    for (size_t i = 0; i < COUNT(jobs); i++) {
        struct list kept = {0};
        sh("cd box; %s", jobs[i].script);
        char *text = assert_reuse_works(&base, &base, false);
        list_split(&kept, text, '\n');
        assert_true(jobs[i].kept < 0 || kept.count == (size_t)jobs[i].kept);
        list_release(&kept);
        free(text);
    }
    sh("test -e elsewhere/HEAD");
    release_base(&base);
    leave_scratch(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reused_base_equals_a_new_one),
        cmocka_unit_test(unchanged_files_are_not_read_and_submodules_stay_in_place),
        cmocka_unit_test(a_small_clean_project_runs_git_twice),
        cmocka_unit_test(only_packs_with_an_obsolete_file_are_rewritten),
        cmocka_unit_test(nothing_that_a_job_did_to_git_remains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
