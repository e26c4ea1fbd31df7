#include "vm/guest/prestarted_shell.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/guest/reaper.h"
#include "vm/guest/shell.h"

/* bash reads a pipe byte by byte, so a longer script is sooner run by a new one. */
#define MAX_SCRIPT 2048

static pid_t pid;
static int script_pipe = -1, out_pipe = -1;
static bool is_wanted;

void prestarted_shell_want(void)
{
    is_wanted = true;
}

void prestarted_shell_start_if_wanted(void)
{
    int script[2] = {-1, -1}, out[2] = {-1, -1};
    if (is_wanted && !reaper_has_children() && pipe2(script, O_CLOEXEC) == 0 &&
        pipe2(out, O_CLOEXEC) == 0) {
        pid = shell_start_ahead(script[0], out[1]);
        script_pipe = script[1];
        out_pipe = out[0];
        script[1] = out[0] = -1;
    }
    for (int i = 0; i < 2; i++) {
        close_fd(&script[i]);
        close_fd(&out[i]);
    }
    is_wanted = false;
}

pid_t prestarted_shell_take(const char *script, int *out)
{
    size_t size = strlen(script) + 1;
    pid_t taken = pid;
    if (taken <= 1 || size > MAX_SCRIPT || write(script_pipe, script, size) != (ssize_t)size)
        return -1;
    *out = out_pipe;
    out_pipe = -1;
    pid = 0;
    return taken;
}

bool prestarted_shell_is(pid_t other)
{
    return pid > 1 && other == pid;
}

void prestarted_shell_dismiss(void)
{
    /* Only this reaps it, so the id is still its own. */
    if (pid > 1 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
    pid = 0;
    is_wanted = false;
    close_fd(&script_pipe);
    close_fd(&out_pipe);
}
