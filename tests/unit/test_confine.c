/* Confinement cannot be undone, so each test confines its own child process. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/file.h"
#include "overlay/git/run.h"
#include "tests/unit/unit.h"

#define NO_LANDLOCK 77
#define REQUIRE(condition) ((condition) ? (void)0 : _exit(__LINE__))

/* Returns 0, or the number of the line that failed. */
static int in_child(void (*body)(void))
{
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        confine_process();
        body();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void *try_to_run(void *refused)
{
    *(bool *)refused = execl("/bin/false", "false", NULL) < 0 && errno == EPERM;
    return NULL;
}

static void use_calls(void)
{
    pthread_t thread;
    bool refused = false;
    REQUIRE(prctl(PR_GET_DUMPABLE) == 0 && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1);
    REQUIRE(unshare(0) < 0 && errno == EPERM);
    REQUIRE(!pthread_create(&thread, NULL, try_to_run, &refused) && !pthread_join(thread, NULL));
    REQUIRE(refused);
}

static void threads_start_but_no_program_does(void **state)
{
    (void)state;
    assert_int_equal(in_child(use_calls), 0);
}

static void compute(void)
{
    int earlier = open("/dev/null", O_RDWR);
    char byte = 0;
    struct compute_limits limits = {.memory_bytes = GIB, .output_bytes = MIB, .cpu_s = 10};
    REQUIRE(earlier > 2 && confine_to_computing(&limits));
    REQUIRE(open("/dev/null", O_RDONLY) < 0 && errno == EPERM);
    REQUIRE(socket(AF_UNIX, SOCK_STREAM, 0) < 0 && errno == EPERM);
    REQUIRE(read(earlier, &byte, 1) < 0 && write(earlier, &byte, 1) < 0);
    REQUIRE(mmap(NULL, MIB, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    REQUIRE(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void a_decoder_gets_only_memory(void **state)
{
    (void)state;
    assert_int_equal(in_child(compute), 0);
}

static char folder[] = "/tmp/reins-confine-XXXXXX";

static bool opens(const char *path, int flags)
{
    return open(path, flags, 0600) >= 0;
}

static void use_files(void)
{
    struct list readable = {0}, writable = {0};
    struct error err;
    REQUIRE(chdir(folder) == 0 && opens("other", O_CREAT) && opens("key", O_CREAT));
    REQUIRE(folder_make("state/inner", 0700, &err) == 0);
    list_add_all(&readable, "key", "missing", NULL);
    list_add(&writable, "state");
    REQUIRE(confine_files(&readable, &writable, NULL, &err) == 0);
    if (!confine_status().landlock)
        _exit(NO_LANDLOCK);
    REQUIRE(opens("key", O_RDONLY) && !opens("key", O_WRONLY) && unlink("key") < 0);
    REQUIRE(!opens("other", O_RDONLY) && errno == EACCES && !opens("new", O_CREAT));
    REQUIRE(opens("state/a", O_CREAT | O_WRONLY) && rename("state/a", "state/inner/a") == 0);
    REQUIRE(symlink("../other", "state/link") == 0 && !opens("state/link", O_RDONLY));
    REQUIRE(confine_allows("state/inner/later", true) && confine_allows("key", false));
    REQUIRE(!confine_allows("key", true) && !confine_allows("state/link", false));
}

static void only_allowed_files_can_be_opened(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(folder));
    int line = in_child(use_files);
    folder_remove_at(AT_FDCWD, folder);
    if (line == NO_LANDLOCK)
        skip();
    assert_int_equal(line, 0);
}

static bool git_allows(const char *words)
{
    struct list argv = {0};
    list_split(&argv,
               "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c gc.auto=0"
               " -c maintenance.auto=false -c safe.directory=* -C .",
               ' ');
    list_split(&argv, words, ' ');
    bool taken = git_command_is_allowed(&argv);
    list_release(&argv);
    return taken;
}

static void git_arguments_cannot_name_a_program(void **state)
{
    (void)state;
    static const char *const refused[] = {"",
                                          "-c",
                                          "-c protocol.allow=never",
                                          "-c alias.x=!true log",
                                          "config a.b c",
                                          "fetch --upload-pack=true -- url",
                                          "push --exec=true url",
                                          "lfs",
                                          "lfs install",
                                          "config --list --show-scope -z --file=x",
                                          "cat-file --textconv x",
                                          "log --ext-diff",
                                          "--git-dir=/a",
                                          "--git-dir=/a --work-tree=/b",
                                          "--git-dir=/a --work-tree=/b checkout-index",
                                          "--git-dir=/a config a.b c",
                                          "--work-tree=/b ls-files"};
    assert_true(git_allows("--git-dir=/a --work-tree=/b ls-files -z"));
    assert_true(git_allows("fetch -q --force -- url --odd-ref"));
    assert_true(git_allows("-c protocol.allow=never log --format= abc --"));
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_false(git_allows(refused[i]));
    assert_false(git_variable_is_allowed("GIT_CONFIG_VALUE_1=!true"));
    assert_false(git_variable_is_allowed("GIT_CONFIG_KEY_0=core.sshCommand"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_start_but_no_program_does),
                                       cmocka_unit_test(a_decoder_gets_only_memory),
                                       cmocka_unit_test(only_allowed_files_can_be_opened),
                                       cmocka_unit_test(git_arguments_cannot_name_a_program)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
