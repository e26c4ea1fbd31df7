#include "vm/drivers/ssh/ssh_host.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "vm/drivers/ssh/host_pool.h"
#include "vm/ssh/client/route.h"

#define MAX_OUTPUT (16 * MIB)
/* The time between SIGTERM and SIGKILL. */
#define KILL_GRACE_S 2

static struct stream *open_shell(const struct vm_spec *spec, const char *address, struct error *err)
{
    struct ssh_options options = {.key = json_string(spec->settings, "key", NULL),
                                  .known_hosts = json_string(spec->settings, "known_hosts", NULL),
                                  .jump = json_string(spec->settings, "jump", NULL),
                                  .config = json_string(spec->settings, "ssh_config", NULL)};
    struct timeout timeout = vm_timeout(spec);
    return ssh_route_open(address, &options, &timeout, err);
}

static struct stream *report_outcome(const struct vm_spec *spec, const char *address,
                                     struct stream *stream, struct error *err)
{
    /* A missing sandbox or snapshot says nothing against the host. */
    bool is_up = stream || err->kind == ERR_GONE || err->kind == ERR_NOT_FOUND;
    host_pool_report(spec, address, is_up ? NULL : err);
    if (!stream)
        error_context(err, "%s", address);
    return stream;
}

static void put_words(struct buf *script, const struct list *argv)
{
    for (size_t i = 0; i < argv->count; i++) {
        buf_putc(script, ' ');
        buf_shell_word(script, argv->items[i]);
    }
}

static struct stream *open_script(const struct vm_spec *spec, const char *address,
                                  const struct buf *script, struct error *err)
{
    struct stream *stream = open_shell(spec, address, err);
    struct timeout timeout = vm_timeout(spec);
    if (stream && stream_write_all(stream, script->data, script->size, &timeout, err) < 0) {
        stream->close(stream);
        stream = NULL;
    }
    return report_outcome(spec, address, stream, err);
}

struct stream *ssh_host_open(const struct vm_spec *spec, const char *address,
                             const struct list *argv, struct error *err)
{
    struct buf script = {0};
    if (argv) {
        buf_puts(&script, "exec 2>&1 --");
        put_words(&script, argv);
        buf_putc(&script, '\n');
    }
    struct stream *stream = open_script(spec, address, &script, err);
    buf_release(&script);
    return stream;
}

struct stream *ssh_host_connect_guest(const struct vm_spec *spec, const char *address,
                                      const struct guest_options *options,
                                      struct guest_welcome *welcome, struct error *err)
{
    struct stream *shell = open_shell(spec, address, err);
    return report_outcome(spec, address, vm_connect_guest(spec, shell, options, welcome, err), err);
}

int ssh_host_run_guest(const struct vm_spec *spec, const char *address,
                       const struct guest_options *options, const struct list *command,
                       struct buf *answer, struct error *err)
{
    struct stream *shell = report_outcome(spec, address, open_shell(spec, address, err), err);
    if (!shell)
        return -1;
    struct timeout timeout = vm_timeout(spec);
    int result = bootstrap_run(shell, options, command, &timeout, answer, err);
    shell->close(shell);
    if (result < 0 && err->kind != ERR_QUOTA)
        error_context(err, "%s", address);
    return result;
}

/* Writes a script that runs the program and prints MARK stdout MARK stderr MARK status MARK. The
 * marks keep the login's own output out of all three. */
static void write_run_script(struct buf *script, const struct list *argv, const struct ssh_run *run,
                             const char *mark)
{
    buf_printf(script, "{ printf %s; { e=$(printf %%s ", mark);
    buf_shell_word(script, run->input ? run->input : "");
    buf_printf(script, " 2>/dev/null | timeout -k %d %.3f", KILL_GRACE_S,
               MAX(run->timeout_s, 0.001));
    put_words(script, argv);
    buf_printf(script,
               " 2>&1 >&3 3>&-); s=$?; } 3>&1 2>/dev/null; printf '%s%%s' \"$e\" $s. ''; exit; }\n",
               mark);
}

static int read_to_end(struct stream *stream, struct buf *into, const struct timeout *timeout,
                       struct error *err)
{
    ssize_t got;
    while ((got = stream->read(stream, buf_reserve(into, 32 * KIB), 32 * KIB)) != -1) {
        buf_resize(into, into->size + (size_t)MAX(got, 0));
        if (into->size > MAX_OUTPUT)
            return error_set(err, ERR_FAILED, NULL, "it printed more than %zu MiB",
                             MAX_OUTPUT / MIB);
        if (got == STREAM_AGAIN &&
            timeout_wait(timeout, stream->fd, stream->waits_for(stream), err) < 0)
            return -1;
    }
    return 0;
}

static int fail_quoting(struct error *err, const char *remedy, const char *cause,
                        const char *output)
{
    struct buf line = {0};
    text_one_line(&line, output, 600);
    error_fill(err, ERR_UNAVAILABLE, remedy, "%s%s%s", cause, line.size ? ": " : "",
               buf_text(&line));
    buf_release(&line);
    return -1;
}

static int parse_output(const struct buf *printed, const char *mark, struct ssh_run *run,
                        struct error *err)
{
    const char *marks[4], *at = buf_text(printed), *end = at + printed->size;
    size_t size = strlen(mark);
    for (size_t i = 0; i < COUNT(marks); i++) {
        if (!(marks[i] = memmem(at, (size_t)(end - at), mark, size)))
            return fail_quoting(err, "Check that the host is up, and has bash and coreutils.",
                                "the connection was closed", i ? "" : at);
        at = marks[i] + size;
    }
    buf_add(&run->output, marks[0] + size, (size_t)(marks[1] - marks[0]) - size);
    buf_add(&run->errors, marks[1] + size, (size_t)(marks[2] - marks[1]) - size);
    run->status = (int)strtol(marks[2] + size, NULL, 10);
    return 0;
}

static int await_run(const struct vm_spec *spec, struct stream *stream, const char *mark,
                     struct ssh_run *run, struct error *err)
{
    struct buf printed = {0};
    struct timeout timeout = vm_timeout(spec);
    timeout.deadline += run->timeout_s + KILL_GRACE_S;
    int result = read_to_end(stream, &printed, &timeout, err);
    if (result == 0)
        result = parse_output(&printed, mark, run, err);
    buf_release(&printed);
    return result;
}

int ssh_host_run(const struct vm_spec *spec, const char *address, const struct list *argv,
                 struct ssh_run *run, struct error *err)
{
    struct buf script = {0};
    char mark[33];
    random_hex(mark, sizeof mark - 1);
    write_run_script(&script, argv, run, mark);
    double deadline = clock_steady() + run->timeout_s;
    struct stream *stream = open_script(spec, address, &script, err);
    buf_release(&script);
    if (!stream)
        return -1;
    int result = await_run(spec, stream, mark, run, err);
    stream->close(stream);
    /* timeout(1) exits with these statuses. Before the deadline, they can only be the program's
     * own. */
    if (result == 0 && (run->status == 124 || run->status == 137) && clock_steady() >= deadline)
        result = fail_quoting(err, NULL, "it did not end in time", buf_text(&run->errors));
    if (result < 0)
        error_context(err, "%s: %s", address, argv->items[0]);
    return result;
}

void ssh_run_release(struct ssh_run *run)
{
    buf_release(&run->output);
    buf_release(&run->errors);
}
