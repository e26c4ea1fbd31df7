/* A create script can outlive the reins that ran it, and make its VM after the destroy script has
 * found none. So its stdout is a named pipe in the state folder: as long as that has a writer, the
 * script or a child of it runs. No process id is kept, and so none can be stale. */
#include "vm/drivers/command/command_script.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "vm/drivers/host_program.h"

#define MAX_PRINTED MIB

static double script_s(const struct vm_spec *spec)
{
    return json_number(spec->settings, "script_s", 300);
}

/* The longest that a job's VM should be needed: a job's default time, and the wait for a server. */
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

static void explain(const struct vm_spec *spec, const char *key, const char *program,
                    const struct spawn_io *io, bool is_late, struct error *err)
{
    if (is_late)
        error_fill(err, ERR_UNAVAILABLE, "Mend it, or raise \"script_s\".",
                   "the %s script %s did not end within %g s", key, program, script_s(spec));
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
    io->timeout_s = script_s(spec);
    io->cancelled = spec->cancelled;
    double deadline = clock_steady() + io->timeout_s;
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .env = &env}, io, err);
    if (result < 0)
        explain(spec, key, argv.items[0], io,
                err->kind == ERR_UNAVAILABLE && clock_steady() > deadline, err);
    list_release(&argv);
    list_release(&env);
    return result;
}

static char *pipe_of(const struct vm_spec *spec, const cJSON *record)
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
    /* It is read only at the end, so a script that prints more than it holds is timed out. */
    fcntl(*reader, F_SETPIPE_SZ, MAX_PRINTED);
    return 0;
}

int command_script_create(const struct vm_spec *spec, const cJSON *record, struct spawn_io *io,
                          struct error *err)
{
    char *path = pipe_of(spec, record);
    int reader = -1, writer = -1, result = open_pipe(path, &reader, &writer, err);
    io->output_fd = writer;
    if (result == 0 && (result = command_script_run(spec, "create", record, io, err)) == 0) {
        ssize_t got = read(reader, buf_reserve(&io->output, MAX_PRINTED), MAX_PRINTED);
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
    for (size_t dropped = 0; got > 0 && dropped <= MAX_PRINTED; dropped += (size_t)got)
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

/* The writer may be the VM itself, started in the background; so waiting alone would not do. */
static int outlast_creation(const struct vm_spec *spec, const cJSON *record, const char *path,
                            struct error *err)
{
    struct timeout timeout = {clock_steady() + script_s(spec), spec->cancelled};
    for (unsigned look = 1; has_writer(path); look++) {
        if (look % 100 == 10)
            run_destroy(spec, record, err);
        error_fill(err, ERR_UNAVAILABLE, "End it; then run `reins gc`.",
                   "the create script of %s still runs", json_string(record, "name", ""));
        if (host_program_pause(&timeout, 0.05, err) < 0)
            return -1;
    }
    return 0;
}

int command_script_destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    char *path = pipe_of(spec, record);
    int result = outlast_creation(spec, record, path, err);
    if (result == 0 && (result = run_destroy(spec, record, err)) == 0)
        unlink(path);
    free(path);
    return result;
}
