#include "vm/bootstrap.h"

#include "base/limits.h"
#include "base/text.h"
#include "vm/protocol.h"

#define USUAL_REMEDY                                                                               \
    "The host needs bash and coreutils, and a \"root\" folder that the user owns and can run "     \
    "programs from."

struct talk {
    struct stream *stream;
    const struct timeout *timeout;
    struct error *err;
};

static int say(struct talk *t, const struct buf *bytes)
{
    return stream_write_all(t->stream, bytes->data, bytes->size, t->timeout, t->err);
}

static int hear(struct talk *t, char *byte)
{
    return stream_read_all(t->stream, byte, 1, t->timeout, t->err);
}

/* Sets g to the path of the guest for the VM's kind, and n to its size. */
static void write_choice(struct buf *script)
{
    const struct guest_program *program;
    /* For the usual kinds, bash's own word saves a process, and serves an image with no uname. */
    buf_puts(script,
             "case $MACHTYPE in x86_64-*linux*|aarch64-*linux*) m=\"Linux ${MACHTYPE%%-*}\";; "
             "*) m=$(uname -sm) || exit;; esac; case $m in ");
    for (size_t i = 0; (program = guest_program_at(i)); i++) {
        buf_shell_word(script, program->system);
        buf_printf(script, ") g=$r/%s n=%zu;; ", program->name, program->bytes.size);
    }
    buf_puts(script, "*) echo; echo \"" GUEST_MARK "send $m\"; exit;; esac; ");
}

static void write_paths(struct buf *script, const struct guest_place *place)
{
    const char *uid = strstr(place->root, "$UID");
    char *root = xmemdup(place->root, uid ? (size_t)(uid - place->root) : strlen(place->root));
    buf_puts(script, "r=");
    buf_shell_word(script, root);
    free(root);
    buf_printf(script, "%s; [[ $r = /* ]] || r=$PWD/$r; f=", uid ? "$UID" : "");
    buf_puts(script, place->folder ? "" : "$r/");
    buf_shell_word(script, place->folder ? place->folder : place->name);
    buf_puts(script, "; w=");
    buf_puts(script, place->workspace ? "" : "$f/");
    buf_shell_word(script, place->workspace ? place->workspace : "workspace");
    buf_puts(script, "; ");
}

/* A script that bash reads whole before it runs any of it, so that the bytes after it are ours. */
static void write_script(struct buf *script, const struct guest_place *place)
{
    buf_puts(script, "{ exec 2>&1; ");
    write_paths(script, place);
    write_choice(script);
    /* Under /var/tmp, a folder that another user made could hold another user's program. */
    if (!place->folder)
        buf_puts(script, "[ -d \"$r\" ] || mkdir -p -m 700 \"$r\" || exit; "
                         "[ -O \"$r\" ] || { echo \"$r belongs to another user\"; exit; }; ");
    buf_puts(script,
             "if [ ! -x \"$g\" ]; then echo; echo \"" GUEST_MARK "send $m\"; "
             "head -c $n >\"$g.$$\" && [ $(wc -c <\"$g.$$\") = $n ] && chmod 700 \"$g.$$\" && "
             "mv \"$g.$$\" \"$g\" || { rm -f \"$g.$$\"; exit; }; fi; "
             "exec \"$g\" relay \"$f\" \"$w\"");
    buf_puts(script, place->has_top ? " --top" : "");
    buf_puts(script, place->has_cache ? " --cache" : "");
    if (place->limits)
        buf_printf(script, " --limits %s", place->limits);
    buf_puts(script, place->has_box ? " --box" : "");
    for (size_t i = 0; place->has_box && i < place->mounts.count; i++) {
        buf_putc(script, ' ');
        buf_shell_word(script, place->mounts.items[i]);
    }
    buf_puts(script, "; exit; }\n");
}

/* Reads up to our next line. What a login prints before it is kept, to explain a failure. */
static int read_mark(struct talk *t, struct buf *line)
{
    struct buf noise = {0};
    char byte;
    int result;
    buf_resize(line, 0);
    while ((result = hear(t, &byte)) == 0 && noise.size + line->size < 64 * KIB) {
        if (byte != '\n') {
            buf_putc(line, byte);
        } else if (starts_with(buf_text(line), GUEST_MARK)) {
            buf_release(&noise);
            return 0;
        } else if (line->size) {
            text_escape(&noise, line->data, line->size);
            buf_putc(&noise, ' ');
            buf_resize(line, 0);
        }
    }
    buf_trim(&noise);
    if (result == 0 || (noise.size && t->err->kind != ERR_CANCELLED))
        error_fill(t->err, ERR_FAILED, USUAL_REMEDY, "the guest did not start: %s",
                   buf_text(&noise) +
                       utf8_floor(buf_text(&noise), noise.size - MIN(noise.size, 600)));
    buf_release(&noise);
    return -1;
}

static int refuse_system(struct talk *t, const char *system)
{
    struct buf shown = {0};
    const struct guest_program *program;
    text_one_line(&shown, system, 60);
    buf_puts(&shown, ", and this reins has a guest only for ");
    for (size_t i = 0; (program = guest_program_at(i)); i++)
        buf_printf(&shown, "%s%s", i ? " and " : "", program->system);
    error_fill(t->err, ERR_FAILED,
               streq(system, "Linux aarch64")
                   ? "Install the cross compiler (apt-get install gcc-aarch64-linux-gnu "
                     "libc6-dev-arm64-cross), and build reins again."
                   : "Use a VM of such a kind.",
               "the VM is %s", shown.data);
    buf_release(&shown);
    return -1;
}

static int upload(struct talk *t, const char *system)
{
    const struct guest_program *program;
    for (size_t i = 0; (program = guest_program_at(i)); i++)
        if (streq(program->system, system))
            return say(t, &program->bytes);
    return refuse_system(t, system);
}

/* The relay gives a cause, a tab and a remedy. */
static int pass_on_failure(struct talk *t, char *report)
{
    struct buf cause = {0}, remedy = {0};
    text_one_line(&cause, strsep(&report, "\t"), 600);
    text_one_line(&remedy, report && *report ? report : USUAL_REMEDY, 300);
    buf_trim(&cause);
    error_fill(t->err, ERR_FAILED, buf_text(&remedy), "%s", buf_text(&cause));
    buf_release(&cause);
    buf_release(&remedy);
    return -1;
}

static int start_relay(struct talk *t, const struct guest_place *place)
{
    struct buf text = {0};
    write_script(&text, place);
    int result = say(t, &text);
    if (result == 0)
        result = read_mark(t, &text);
    if (result == 0 && starts_with(text.data, GUEST_MARK "send "))
        result = upload(t, text.data + strlen(GUEST_MARK "send ")) < 0 ? -1 : read_mark(t, &text);
    if (result == 0 && starts_with(text.data, GUEST_MARK "failed "))
        result = pass_on_failure(t, text.data + strlen(GUEST_MARK "failed "));
    buf_release(&text);
    return result;
}

static int read_welcome(struct talk *t, struct guest_welcome *welcome)
{
    char bytes[2 * LIMIT_PATH];
    struct frame frame;
    size_t size = 0;
    long whole = 0;
    for (; whole == 0 && size < sizeof bytes; whole = frame_parse(bytes, size, &frame))
        if (hear(t, bytes + size++) < 0)
            return -1;
    if (whole > 0 && frame.type == FRAME_WELCOME) {
        welcome->instance = frame_text(&frame);
        welcome->workspace = frame_text(&frame);
        welcome->memory_root = frame_text(&frame);
        if (!frame.broken && *welcome->workspace == '/' && *welcome->memory_root == '/')
            return 0;
    }
    return error_set(t->err, ERR_GONE, NULL, "the guest's greeting makes no sense");
}

int bootstrap(struct stream *stream, const struct guest_place *place, uint32_t epoch,
              double orphan_s, const struct timeout *timeout, struct guest_welcome *welcome,
              struct error *err)
{
    struct talk t = {stream, timeout, err};
    struct buf hello = {0};
    frame_begin(&hello, FRAME_HELLO, 0, epoch);
    frame_put_number(&hello, PROTOCOL_VERSION);
    frame_put_number(&hello, (uint64_t)orphan_s);
    frame_end(&hello, 0);
    bool met =
        start_relay(&t, place) == 0 && say(&t, &hello) == 0 && read_welcome(&t, welcome) == 0;
    buf_release(&hello);
    return met ? 0 : -1;
}

static int say_last(enum frame_type type, struct stream *stream, uint32_t epoch,
                    const struct timeout *timeout, struct error *err)
{
    struct talk t = {stream, timeout, err};
    struct buf frame = {0};
    char byte;
    frame_end(&frame, frame_begin(&frame, type, 0, epoch));
    int result = say(&t, &frame);
    while (result == 0 && stream->read(stream, &byte, 1) != -1)
        result = timeout_wait(timeout, stream->fd, stream->waits_for(stream), err);
    buf_release(&frame);
    return result;
}

int bootstrap_destroy(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                      struct error *err)
{
    return say_last(FRAME_DESTROY, stream, epoch, timeout, err);
}

int bootstrap_clear(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                    struct error *err)
{
    return say_last(FRAME_CLEAR, stream, epoch, timeout, err);
}

void guest_welcome_release(struct guest_welcome *welcome)
{
    string_set(&welcome->instance, NULL);
    string_set(&welcome->workspace, NULL);
    string_set(&welcome->memory_root, NULL);
}
