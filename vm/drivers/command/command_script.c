/* A create script can outlive the reins process that ran it, and create its VM after the destroy
 * script has found nothing to destroy. To detect that, its stdout is a named pipe in the state
 * folder: while the pipe has a writer, the script or one of its children is running. Unlike a
 * stored pid, this cannot go stale. */
#include "vm/drivers/command/command_script.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "vm/drivers/host_program.h"

#define MAX_OUTPUT MIB

static double script_timeout_s(const struct vm_spec *spec)
{
    return json_number(spec->settings, "script_s", 300);
}

/* Returns the longest time for which a VM should be needed. The default is a job's default time
 * limit plus the orphan timeout. */
static double lifetime_s(const struct vm_spec *spec)
{
    return json_number(spec->settings, "lifetime_s", 43200 + vm_orphan_timeout_s(spec->settings));
}

void command_script_env(const struct vm_spec *spec, const cJSON *record, struct list *env)
{
    bool is_kept = json_bool(spec->settings, "keep", false);
    host_program_env(spec, env);
    list_take(env, xformat("REINS_VM=%s", json_string(record, "name", "")));
    list_take(env, xformat("REINS_JOB=%s", json_string(record, "job", "")));
    list_take(env, xformat("REINS_IMAGE=%s", json_string(spec->settings, "image", "")));
    list_take(env, xformat("REINS_LIFETIME_S=%.0f", is_kept ? 0 : MAX(lifetime_s(spec), 1)));
}

static void explain_failure(const struct vm_spec *spec, const char *key, const char *program,
                            const struct spawn_io *io, bool timed_out, struct error *err)
{
    if (timed_out)
        error_fill(err, ERR_UNAVAILABLE, "Fix it, or raise \"script_s\".",
                   "the %s script %s did not end within %g s", key, program,
                   script_timeout_s(spec));
    else if (err->kind == ERR_FAILED && io->errors.size)
        error_fill(err, ERR_FAILED, NULL, "the %s script %s failed", key, program);
    else
        error_context(err, "the %s script", key);
    if (err->kind == ERR_FAILED)
        error_remedy(err, "Run it by hand with REINS_VM set; it must exit with 0.");
    host_program_quote(err, &io->errors);
}

int command_script_run(const struct vm_spec *spec, const char *key, const cJSON *record,
                       struct spawn_io *io, struct error *err)
{
    struct list argv = {0}, env = {0};
    json_strings(json_get(spec->settings, key), &argv);
    command_script_env(spec, record, &env);
    io->timeout_s = script_timeout_s(spec);
    io->cancelled = spec->cancelled;
    double deadline = clock_steady() + io->timeout_s;
    log_debug("running the %s script %s", key, argv.items[0]);
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .env = &env}, io, err);
    if (result < 0)
        explain_failure(spec, key, argv.items[0], io,
                        err->kind == ERR_UNAVAILABLE && clock_steady() > deadline, err);
    list_release(&argv);
    list_release(&env);
    return result;
}

static char *pipe_path(const struct vm_spec *spec, const cJSON *record)
{
    return xformat("%s/creating/%s", spec->state, json_string(record, "name", "unnamed"));
}

static int open_pipe(const char *path, int *reader, int *writer, struct error *err)
{
    char *folder = path_parent(path);
    int result = folder_make(folder, 0700, err);
    free(folder);
    if (result < 0)
        return -1;
    if ((mkfifo(path, 0600) < 0 && errno != EEXIST) ||
        (*reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0 ||
        (*writer = open(path, O_WRONLY | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot make %s", path);
    /* The pipe is read only after the script exits, so a script that overfills it blocks and times
     * out. */
    fcntl(*reader, F_SETPIPE_SZ, MAX_OUTPUT);
    return 0;
}

int command_script_create(const struct vm_spec *spec, const cJSON *record, struct spawn_io *io,
                          struct error *err)
{
    char *path = pipe_path(spec, record);
    int reader = -1, writer = -1, result = open_pipe(path, &reader, &writer, err);
    io->output_fd = writer;
    if (result == 0)
        result = command_script_run(spec, "create", record, io, err);
    if (result == 0) {
        ssize_t got = read(reader, buf_reserve(&io->output, MAX_OUTPUT), MAX_OUTPUT);
        buf_resize(&io->output, (size_t)MAX(got, 0));
        unlink(path);
    }
    close_fd(&reader);
    close_fd(&writer);
    free(path);
    return result;
}

static bool has_writer(const char *path)
{
    char bytes[64 * KIB];
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : 1;
    for (size_t dropped = 0; got > 0 && dropped <= MAX_OUTPUT; dropped += (size_t)got)
        got = read(fd, bytes, sizeof bytes);
    close_fd(&fd);
    return got != 0;
}

static int run_destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct spawn_io io = {0};
    int result = command_script_run(spec, "destroy", record, &io, err);
    spawn_io_release(&io);
    return result;
}

/* Waits until the create script's pipe has no writer. The writer may be the VM itself, started in
 * the background, so the destroy script is run now and then while waiting. */
static int wait_for_create_script(const struct vm_spec *spec, const cJSON *record, const char *path,
                                  struct error *err)
{
    struct timeout timeout = {clock_steady() + script_timeout_s(spec), spec->cancelled};
    for (unsigned attempt = 1; has_writer(path); attempt++) {
        if (attempt % 100 == 10 && run_destroy(spec, record, err) < 0)
            log_failure(LOG_DEBUG, err, "cannot destroy a VM whose create script is still running");
        error_fill(err, ERR_UNAVAILABLE, "Stop it, then run `reins gc`.",
                   "the create script of %s still runs", json_string(record, "name", ""));
        if (host_program_retry_wait(&timeout, 0.05, err) < 0)
            return -1;
    }
    return 0;
}

int command_script_destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    char *path = pipe_path(spec, record);
    int result = wait_for_create_script(spec, record, path, err);
    if (result == 0)
        result = run_destroy(spec, record, err);
    if (result == 0)
        unlink(path);
    free(path);
    return result;
}
