#include "vm/bootstrap.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "vm/protocol.h"

#define DEFAULT_REMEDY                                                                             \
    "The host needs bash and coreutils, and a \"root\" folder that the user owns and can run "     \
    "programs from."

#define MAX_WORK_S 1800

struct handshake {
    struct stream *stream;
    struct timeout timeout;
    struct error *err;
};

static int send_bytes(struct handshake *h, const struct buf *bytes)
{
    return stream_write_all(h->stream, bytes->data, bytes->size, &h->timeout, h->err);
}

static int read_byte(struct handshake *h, char *byte)
{
    return stream_read_all(h->stream, byte, 1, &h->timeout, h->err);
}

/* Writes shell code that sets $g to the path of the guest for the VM's architecture, and $n to its
 * size. */
static void write_guest_selection(struct buf *script)
{
    const struct guest_program *program;
    /* On common architectures $MACHTYPE saves a process, and works in an image that has no
     * uname. */
    buf_puts(script,
             "case $MACHTYPE in x86_64-*linux*|aarch64-*linux*) m=\"Linux ${MACHTYPE%%-*}\";; "
             "*) m=$(uname -sm) || exit;; esac; case $m in ");
    for (size_t i = 0; (program = guest_program_at(i)); i++) {
        buf_shell_word(script, program->system);
        buf_printf(script, ") g=$r/%s n=%zu;; ", program->name, program->bytes.size);
    }
    buf_puts(script, "*) echo; echo \"" GUEST_MARK "send $m\"; exit;; esac; ");
}

/* Writes shell code that sets $r to the root, $f to the job's folder and $w to the workspace. */
static void write_paths(struct buf *script, const struct guest_options *options)
{
    const char *uid = strstr(options->root, "$UID");
    char *root =
        xmemdup(options->root, uid ? (size_t)(uid - options->root) : strlen(options->root));
    buf_puts(script, "r=");
    buf_shell_word(script, root);
    free(root);
    buf_printf(script, "%s; [[ $r = /* ]] || r=$PWD/$r; f=", uid ? "$UID" : "");
    buf_puts(script, options->folder ? "" : "$r/");
    buf_shell_word(script, options->folder ? options->folder : options->name);
    buf_puts(script, "; w=");
    buf_puts(script, options->workspace ? "" : "$f/");
    buf_shell_word(script, options->workspace ? options->workspace : "workspace");
    buf_puts(script, "; ");
}

static void write_words(struct buf *script, const struct list *words)
{
    for (size_t i = 0; i < words->count; i++) {
        buf_putc(script, ' ');
        buf_shell_word(script, words->items[i]);
    }
}

static void write_relay_arguments(struct buf *script, const struct guest_options *options)
{
    buf_puts(script, "relay \"$f\" \"$w\"");
    buf_puts(script, options->owns_machine ? " --top" : "");
    buf_puts(script, options->has_cache ? " --cache" : "");
    if (options->limits)
        buf_printf(script, " --limits %s", options->limits);
    if (options->box) {
        buf_puts(script, " --box");
        write_words(script, options->box);
    }
}

/* Writes the script that uploads and starts the guest. It is one { } block, so bash reads all of it
 * before running any, and does not take the bytes that follow for commands. */
static void write_script(struct buf *script, const struct guest_options *options,
                         const struct list *command)
{
    buf_puts(script, "{ exec 2>&1; ");
    write_paths(script, options);
    write_guest_selection(script);
    /* In a shared place such as /var/tmp, another user could create the folder first and plant a
     * program in it. */
    if (!options->folder)
        buf_puts(script, "[ -d \"$r\" ] || mkdir -p -m 700 \"$r\" || exit; "
                         "[ -O \"$r\" ] || { echo \"$r belongs to another user\"; exit; }; ");
    buf_puts(script,
             "if [ ! -x \"$g\" ]; then echo; echo \"" GUEST_MARK "send $m\"; "
             "head -c $n >\"$g.$$\" && [ $(wc -c <\"$g.$$\") = $n ] && chmod 700 \"$g.$$\" && "
             "mv \"$g.$$\" \"$g\" || { rm -f \"$g.$$\"; exit; }; fi; exec \"$g\" ");
    if (command) {
        buf_puts(script, "host \"$f\"");
        write_words(script, command);
    } else {
        write_relay_arguments(script, options);
    }
    buf_puts(script, "; exit; }\n");
}

/* Reads up to the next line that starts with GUEST_MARK. Anything that the login printed before it
 * is quoted in the error if no such line comes. */
static int read_marked_line(struct handshake *h, struct buf *line)
{
    struct buf login_output = {0};
    char byte;
    int result;
    buf_resize(line, 0);
    while ((result = read_byte(h, &byte)) == 0 && login_output.size + line->size < 64 * KIB) {
        if (byte != '\n') {
            buf_putc(line, byte);
        } else if (starts_with(buf_text(line), GUEST_MARK)) {
            buf_release(&login_output);
            return 0;
        } else if (line->size) {
            text_escape(&login_output, line->data, line->size);
            buf_putc(&login_output, ' ');
            buf_resize(line, 0);
        }
    }
    buf_trim(&login_output);
    if (result == 0 || (login_output.size && h->err->kind != ERR_CANCELLED))
        error_fill(h->err, ERR_FAILED, DEFAULT_REMEDY, "the guest did not start: %s",
                   buf_text(&login_output) +
                       utf8_floor(buf_text(&login_output),
                                  login_output.size - MIN(login_output.size, 600)));
    buf_release(&login_output);
    return -1;
}

static int fail_unsupported_system(struct handshake *h, const char *system)
{
    struct buf shown = {0};
    const struct guest_program *program;
    text_one_line(&shown, system, 60);
    buf_puts(&shown, ", and this reins has a guest only for ");
    for (size_t i = 0; (program = guest_program_at(i)); i++)
        buf_printf(&shown, "%s%s", i ? " and " : "", program->system);
    error_fill(h->err, ERR_FAILED,
               streq(system, "Linux aarch64")
                   ? "Install the cross compiler (apt-get install gcc-aarch64-linux-gnu "
                     "libc6-dev-arm64-cross), and build reins again."
                   : "Use a VM with one of those architectures.",
               "the VM is %s", shown.data);
    buf_release(&shown);
    return -1;
}

static int upload(struct handshake *h, const char *system)
{
    const struct guest_program *program;
    for (size_t i = 0; (program = guest_program_at(i)); i++)
        if (streq(program->system, system))
            return send_bytes(h, &program->bytes);
    return fail_unsupported_system(h, system);
}

/* Turns the guest's report into an error. It has a cause, a remedy and a kind, between tabs. */
static int fail_with_report(struct handshake *h, char *report, bool is_trusted)
{
    struct buf cause = {0}, remedy = {0};
    text_one_line(&cause, strsep(&report, "\t"), 600);
    const char *advice = strsep(&report, "\t");
    long kind = is_trusted && report ? strtol(report, NULL, 10) : ERR_FAILED;
    if (kind != ERR_NOT_FOUND && kind != ERR_GONE && kind != ERR_QUOTA) {
        kind = ERR_FAILED;
        advice = advice && *advice ? advice : DEFAULT_REMEDY;
    }
    text_one_line(&remedy, advice ? advice : "", 300);
    buf_trim(&cause);
    error_fill(h->err, (enum error_kind)kind, buf_text(&remedy), "%s", buf_text(&cause));
    buf_release(&cause);
    buf_release(&remedy);
    return -1;
}

/* Copying or removing a sandbox's files can take long. So the timeout starts again whenever the
 * guest says that it is working, if it runs where no job can have replaced it. */
static int await_answer(struct handshake *h, bool is_trusted, double timeout_s, struct buf *line)
{
    double latest = clock_steady() + MAX_WORK_S;
    while (is_trusted && streq(line->data, GUEST_MARK "working")) {
        h->timeout.deadline = MIN(clock_steady(), latest) + timeout_s;
        if (read_marked_line(h, line) < 0)
            return -1;
    }
    if (starts_with(line->data, GUEST_MARK "failed "))
        return fail_with_report(h, line->data + strlen(GUEST_MARK "failed "), is_trusted);
    return 0;
}

/* Runs the relay, or `command` unless that is NULL. Leaves the guest's answer in `text`. */
static int start_guest(struct handshake *h, const struct guest_options *options,
                       const struct list *command, struct buf *text)
{
    double timeout_s = h->timeout.deadline - clock_steady();
    if (!options->is_started)
        write_script(text, options, command);
    if (send_bytes(h, text) < 0 || read_marked_line(h, text) < 0)
        return -1;
    if (starts_with(text->data, GUEST_MARK "send ") &&
        (upload(h, text->data + strlen(GUEST_MARK "send ")) < 0 || read_marked_line(h, text) < 0))
        return -1;
    return await_answer(h, options->box || command, timeout_s, text);
}

static int read_welcome(struct handshake *h, struct guest_welcome *welcome)
{
    char bytes[2 * LIMIT_PATH];
    struct frame frame;
    size_t size = 0;
    long frame_size = 0;
    for (; frame_size == 0 && size < sizeof bytes; frame_size = frame_parse(bytes, size, &frame))
        if (read_byte(h, bytes + size++) < 0)
            return -1;
    if (frame_size > 0 && frame.type == FRAME_WELCOME) {
        welcome->instance = frame_text(&frame);
        welcome->workspace = frame_text(&frame);
        welcome->memory_root = frame_text(&frame);
        if (!frame.broken && *welcome->workspace == '/' && *welcome->memory_root == '/')
            return 0;
    }
    return error_set(h->err, ERR_GONE, NULL, "the guest's greeting is malformed");
}

int bootstrap(struct stream *stream, const struct guest_options *options, uint32_t epoch,
              double orphan_s, const struct timeout *timeout, struct guest_welcome *welcome,
              struct error *err)
{
    struct handshake h = {stream, *timeout, err};
    struct buf hello = {0}, text = {0};
    frame_begin(&hello, FRAME_HELLO, 0, epoch);
    frame_put_number(&hello, PROTOCOL_VERSION);
    frame_put_number(&hello, (uint64_t)orphan_s);
    frame_end(&hello, 0);
    bool connected = start_guest(&h, options, NULL, &text) == 0 && send_bytes(&h, &hello) == 0 &&
                     read_welcome(&h, welcome) == 0;
    buf_release(&hello);
    buf_release(&text);
    return connected ? 0 : -1;
}

int bootstrap_run(struct stream *stream, const struct guest_options *options,
                  const struct list *command, const struct timeout *timeout, struct buf *answer,
                  struct error *err)
{
    struct handshake h = {stream, *timeout, err};
    struct buf text = {0};
    int result = start_guest(&h, options, command, &text);
    if (result == 0 && !starts_with(text.data, GUEST_MARK "ready "))
        result = error_set(err, ERR_FAILED, DEFAULT_REMEDY, "the guest's answer is malformed");
    if (result == 0)
        buf_puts(answer, text.data + strlen(GUEST_MARK "ready "));
    buf_release(&text);
    return result;
}

/* Sends a frame, and waits for the guest to close the stream. */
static int send_final_frame(enum frame_type type, struct stream *stream, uint32_t epoch,
                            const struct timeout *timeout, struct error *err)
{
    struct handshake h = {stream, *timeout, err};
    struct buf frame = {0};
    char byte;
    frame_end(&frame, frame_begin(&frame, type, 0, epoch));
    int result = send_bytes(&h, &frame);
    while (result == 0 && stream->read(stream, &byte, 1) != -1)
        result = timeout_wait(timeout, stream->fd, stream->waits_for(stream), err);
    buf_release(&frame);
    return result;
}

int bootstrap_destroy(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                      struct error *err)
{
    return send_final_frame(FRAME_DESTROY, stream, epoch, timeout, err);
}

int bootstrap_clear(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                    struct error *err)
{
    return send_final_frame(FRAME_CLEAR, stream, epoch, timeout, err);
}

void guest_welcome_release(struct guest_welcome *welcome)
{
    string_set(&welcome->instance, NULL);
    string_set(&welcome->workspace, NULL);
    string_set(&welcome->memory_root, NULL);
}
