#include "vm/guest/prestarted_shell.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/guest/reaper.h"
#include "vm/guest/shell.h"

/* bash reads a pipe one byte at a time, so for a longer script it is faster to start a new
 * shell. */
#define MAX_SCRIPT 2048

static pid_t pid;
static int script_pipe = -1, out_pipe = -1;
static bool is_requested;

void prestarted_shell_request(void)
{
    is_requested = true;
}

void prestarted_shell_start_if_requested(void)
{
    int script[2] = {-1, -1}, out[2] = {-1, -1};
    if (is_requested && !reaper_has_children() && pipe2(script, O_CLOEXEC) == 0 &&
        pipe2(out, O_CLOEXEC) == 0) {
        pid = shell_prestart(script[0], out[1]);
        script_pipe = script[1];
        out_pipe = out[0];
        script[1] = -1;
        out[0] = -1;
    }
    for (int i = 0; i < 2; i++) {
        close_fd(&script[i]);
        close_fd(&out[i]);
    }
    is_requested = false;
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

void prestarted_shell_stop(void)
{
    /* Only this function reaps the shell, so its pid cannot have been reused. */
    if (pid > 1 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
    pid = 0;
    is_requested = false;
    close_fd(&script_pipe);
    close_fd(&out_pipe);
}
