#include "vm/drivers/container/engine.h"

#include <stdarg.h>

#include "vm/drivers/host_program.h"
#include "vm/drivers/ssh/host_pool.h"
#include "vm/drivers/ssh/ssh_host.h"
#include "vm/pipe_stream.h"

struct engine engine_of(const struct vm_spec *spec, const cJSON *record)
{
    return (struct engine){.spec = spec, .host = json_string(record, "host", NULL)};
}

/* The script itself looks for the engine, because each host may have a different one. */
char *engine_full_script(const cJSON *settings, const char *script)
{
    const cJSON *setting = json_get(settings, "engine");
    struct list words = {0};
    struct buf text = {0};
    if (cJSON_IsString(setting))
        list_add(&words, setting->valuestring);
    else
        json_strings(setting, &words);
    buf_puts(&text, "engine=(");
    for (size_t i = 0; i < words.count; i++) {
        buf_shell_word(&text, words.items[i]);
        buf_putc(&text, ' ');
    }
    buf_printf(&text, "); e() { \"${engine[@]}\" \"$@\"; }; %s%s",
               words.count ? ""
                           : "for name in podman docker; do type $name &>/dev/null && "
                             "engine=($name) && break; done; [[ $engine ]] || "
                             "{ echo 'neither podman nor docker is on PATH' >&2; exit 127; }; ",
               script);
    list_release(&words);
    return buf_detach(&text);
}

static void write_command(const struct engine *engine, const char *script,
                          const struct list *arguments, struct list *argv)
{
    list_add_all(argv, "bash", "--norc", "-c", NULL);
    list_take(argv, engine_full_script(engine->spec->settings, script));
    list_add(argv, "bash");
    list_extend(argv, arguments);
}

static double timeout_of(const struct engine *engine)
{
    return engine->timeout_s ? engine->timeout_s : ENGINE_TIMEOUT_S;
}

static int run_locally(const struct engine *engine, const struct list *argv, struct buf *output,
                       struct error *err)
{
    struct list env = {0};
    struct spawn_io io = {.timeout_s = timeout_of(engine), .cancelled = engine->spec->cancelled};
    host_program_env(engine->spec, &env);
    int result = spawn_and_wait(&(struct spawn){.argv = argv, .env = &env}, &io, err);
    if (result < 0) {
        if (err->kind != ERR_CANCELLED)
            error_fill(err, err->kind, NULL, "the container engine %s",
                       err->kind == ERR_FAILED ? "failed" : "did not finish");
        host_program_quote(err, &io.errors);
    }
    buf_puts(output, buf_text(&io.output));
    spawn_io_release(&io);
    list_release(&env);
    return result;
}

static int run_remotely(const struct engine *engine, const struct list *argv, struct buf *output,
                        struct error *err)
{
    struct ssh_run run = {.timeout_s = timeout_of(engine)};
    int result = ssh_host_run(engine->spec, engine->host, argv, &run, err);
    if (result == 0 && run.status) {
        result = error_set(err, ERR_FAILED, NULL, "%s: the container engine failed", engine->host);
        host_program_quote(err, &run.errors);
    }
    buf_puts(output, buf_text(&run.output));
    ssh_run_release(&run);
    return result;
}

int engine_script(const struct engine *engine, const char *script, const struct list *arguments,
                  struct buf *output, struct error *err)
{
    struct list argv = {0};
    struct buf discarded = {0};
    write_command(engine, script, arguments, &argv);
    if (!output)
        output = &discarded;
    int result;
    if (engine->host)
        result = run_remotely(engine, &argv, output, err);
    else
        result = run_locally(engine, &argv, output, err);
    buf_trim(output);
    buf_release(&discarded);
    list_release(&argv);
    return result;
}

int engine_script_args(const struct engine *engine, const char *script, struct buf *output,
                       struct error *err, ...)
{
    struct list arguments = {0};
    va_list more;
    va_start(more, err);
    for (const char *word; (word = va_arg(more, const char *));)
        list_add(&arguments, word);
    va_end(more);
    int result = engine_script(engine, script, &arguments, output, err);
    list_release(&arguments);
    return result;
}

int engine_run(const struct engine *engine, const struct list *arguments, struct buf *output,
               struct error *err)
{
    return engine_script(engine, ENGINE_EXEC_SCRIPT, arguments, output, err);
}

struct stream *engine_connect_guest(const struct engine *engine, const struct list *arguments,
                                    const struct guest_options *options,
                                    struct guest_welcome *welcome, struct error *err)
{
    const struct vm_spec *spec = engine->spec;
    struct list argv = {0}, env = {0};
    write_command(engine, ENGINE_EXEC_SCRIPT, arguments, &argv);
    host_program_env(spec, &env);
    struct stream *stream;
    if (engine->host) {
        struct stream *shell = ssh_host_open(spec, engine->host, &argv, err);
        stream = vm_connect_guest(spec, shell, options, welcome, err);
    } else {
        struct spawn child = {.argv = &argv, .env = &env};
        stream = pipe_stream_connect_guest(spec, &child, options, welcome, err);
    }
    list_release(&argv);
    list_release(&env);
    return stream;
}

/* Lists the containers with this VM name. The engines use the same exit status for "not found" and
 * for "engine is down", and word their errors differently. If this listing succeeds, the engine is
 * up. */
static int list_named(const struct engine *engine, const char *name, struct buf *ids,
                      struct error *err)
{
    char *filter = xformat("name=%s", name);
    int result = engine_run_args(engine, ids, err, "ps", "--all", "--quiet", "--filter",
                                 "label=" CONTAINER_LABEL, "--filter", filter, NULL);
    free(filter);
    if (result < 0 && err->kind == ERR_FAILED && !*err->remedy) {
        err->kind = ERR_UNAVAILABLE;
        error_remedy(err, "Check that Podman or Docker is installed, and works for this user.");
        if (engine->host)
            host_pool_report(engine->spec, engine->host, err);
    }
    return result;
}

static int parse_state(const char *status)
{
    if (streq(status, "running"))
        return CONTAINER_RUNNING;
    return streq(status, "paused") ? CONTAINER_PAUSED : CONTAINER_ENDED;
}

int engine_container_state(const struct engine *engine, const char *name, struct error *err)
{
    struct buf status = {0}, ids = {0};
    int state = -1;
    if (engine_run_args(engine, &status, err, "container", "inspect", "--format",
                        "{{.State.Status}}", name, NULL) == 0)
        state = parse_state(buf_text(&status));
    else if (err->kind == ERR_FAILED && list_named(engine, name, &ids, err) == 0)
        state = ids.size ? -1 : CONTAINER_ABSENT;
    if (ids.size)
        err->kind = ERR_UNAVAILABLE;
    buf_release(&status);
    buf_release(&ids);
    return state;
}

int engine_has_image(const struct engine *engine, const char *image, struct buf *id,
                     struct error *err)
{
    if (engine_run_args(engine, id, err, "image", "inspect", "--format", "{{.Id}}", image, NULL) ==
        0)
        return true;
    return err->kind == ERR_FAILED ? list_named(engine, "none", NULL, err) : -1;
}
