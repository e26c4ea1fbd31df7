#include "overlay/git.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/file.h>

#include "base/file.h"

#define GIT_TIMEOUT_S 3600

int git_run(const struct git *git, struct buf *output, struct error *err, ...)
{
    static const char *const passed_on[] = {"PATH",          "HOME",          "HTTPS_PROXY",
                                            "https_proxy",   "NO_PROXY",      "no_proxy",
                                            "SSL_CERT_FILE", "GIT_SSL_CAINFO"};
    struct list argv = {0}, env = {0};
    va_list arguments;
    /* A hook's variables would point git at another repository. */
    list_add_all(&argv, "env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE", "-u",
                 "GIT_OBJECT_DIRECTORY", "git", "-c", "core.hooksPath=/dev/null", "-c",
                 "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-C",
                 git->folder, NULL);
    va_start(arguments, err);
    for (const char *word; (word = va_arg(arguments, const char *));)
        list_add(&argv, word);
    va_end(arguments);
    for (size_t i = 0; i < COUNT(passed_on); i++)
        if (getenv(passed_on[i]))
            list_take(&env, xformat("%s=%s", passed_on[i], getenv(passed_on[i])));
    list_add_all(&env, "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C", NULL);
    if (git->env)
        list_extend(&env, git->env);
    struct spawn_io io = {.input = git->input,
                          .timeout_s = GIT_TIMEOUT_S,
                          .cancelled = git->cancelled,
                          .output_fd = git->output_fd};
    int result = spawn_and_wait(
        &(struct spawn){.argv = &argv, .env = &env, .inherit_env = git->personal}, &io, err);
    if (output) {
        buf_release(output);
        *output = io.output;
        io.output = (struct buf){0};
    }
    spawn_io_release(&io);
    list_release(&argv);
    list_release(&env);
    return result;
}

int git_lock_folder(const char *folder, const atomic_bool *cancelled, struct error *err)
{
    if (folder_make(folder, 0700, err) < 0)
        return -1;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (cancelled && *cancelled) {
            close_fd(&fd);
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        }
        poll(NULL, 0, 5);
    }
    return fd < 0 ? error_errno(err, "cannot open %s", folder) : fd;
}
