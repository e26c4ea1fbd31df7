#include "vm/bootstrap.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/embed.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/text.h"
#include "vm/protocol.h"

EMBED(embedded_guest, GUEST_PATH);

#define MARK "reins-guest: "

struct talk {
    struct stream *stream;
    const struct patience *patience;
    struct error *err;
};

static char name[32];

struct buf guest_program(void)
{
    return (struct buf){.data = (char *)embedded_guest,
                        .size = (uintptr_t)embedded_guest_end - (uintptr_t)embedded_guest};
}

static void make_name(void)
{
    struct buf program = guest_program();
    struct hash hash = hash_of(program.data, program.size);
    snprintf(name, sizeof name, "guest-%.16s", hash_hex(&hash).text);
}

const char *guest_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_name);
    return name;
}

static int say(struct talk *t, const struct buf *bytes)
{
    return stream_write_all(t->stream, bytes->data, bytes->size, t->patience, t->err);
}

static int hear(struct talk *t, char *byte)
{
    return stream_read_all(t->stream, byte, 1, t->patience, t->err);
}

/* A script that bash reads whole before it runs any of it, so that the bytes after it are ours. */
static void write_script(struct buf *script, const struct guest_place *place)
{
    const char *uid = strstr(place->root, "$UID");
    char *root = xmemdup(place->root, uid ? (size_t)(uid - place->root) : strlen(place->root));
    buf_puts(script, "{ exec 2>&1; r=");
    buf_shell_word(script, root);
    free(root);
    buf_printf(script, "%s; [[ $r = /* ]] || r=$PWD/$r; g=$r/%s; f=", uid ? "$UID" : "",
               guest_name());
    buf_puts(script, place->folder ? "" : "$r/");
    buf_shell_word(script, place->folder ? place->folder : place->name);
    buf_puts(script, "; w=");
    buf_puts(script, place->workspace ? "" : "$f/");
    buf_shell_word(script, place->workspace ? place->workspace : "workspace");
    /* Under /var/tmp, a folder that another user made could hold another user's program. */
    buf_puts(script, place->folder
                         ? "; "
                         : "; [ -d \"$r\" ] || mkdir -p -m 700 \"$r\" || exit; "
                           "[ -O \"$r\" ] || { echo \"$r belongs to another user\"; exit; }; ");
    buf_printf(script,
               "if [ ! -x \"$g\" ]; then echo; echo " MARK "send $(uname -sm); "
               "head -c %zu >\"$g.$$\" && [ $(wc -c <\"$g.$$\") = %zu ] && chmod 700 \"$g.$$\" && "
               "mv \"$g.$$\" \"$g\" || { rm -f \"$g.$$\"; exit; }; fi; "
               "exec \"$g\" relay \"$f\" \"$w\"; exit; }\n",
               guest_program().size, guest_program().size);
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
        } else if (starts_with(buf_text(line), MARK)) {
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
        error_fill(t->err, ERR_FAILED,
                   "The host needs bash and coreutils, and a \"root\" folder that the user owns "
                   "and can run programs from.",
                   "the guest did not start: %s",
                   buf_text(&noise) +
                       utf8_floor(buf_text(&noise), noise.size - MIN(noise.size, 600)));
    buf_release(&noise);
    return -1;
}

static int upload(struct talk *t, const char *system)
{
    struct utsname own;
    struct buf program = guest_program(), shown = {0};
    uname(&own);
    if (starts_with(system, "Linux ") && same(system + strlen("Linux "), own.machine))
        return say(t, &program);
    text_one_line(&shown, system, 60);
    error_fill(t->err, ERR_FAILED, "Use a VM of that kind, or a reins built on the VM's kind.",
               "the VM is %s, and this reins has a guest for Linux %s only", buf_text(&shown),
               own.machine);
    buf_release(&shown);
    return -1;
}

static int start_relay(struct talk *t, const struct guest_place *place)
{
    struct buf text = {0};
    write_script(&text, place);
    int result = say(t, &text);
    if (result == 0)
        result = read_mark(t, &text);
    if (result == 0 && starts_with(text.data, MARK "send "))
        result = upload(t, text.data + strlen(MARK "send ")) < 0 ? -1 : read_mark(t, &text);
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
        if (!frame.broken && *welcome->workspace == '/')
            return 0;
    }
    return error_set(t->err, ERR_GONE, NULL, "the guest's greeting makes no sense");
}

int bootstrap(struct stream *stream, const struct guest_place *place, uint32_t epoch,
              double orphan_s, const struct patience *patience, struct guest_welcome *welcome,
              struct error *err)
{
    struct talk t = {stream, patience, err};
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

int bootstrap_destroy(struct stream *stream, uint32_t epoch, const struct patience *patience,
                      struct error *err)
{
    struct talk t = {stream, patience, err};
    struct buf frame = {0};
    char byte;
    frame_end(&frame, frame_begin(&frame, FRAME_DESTROY, 0, epoch));
    int result = say(&t, &frame);
    while (result == 0 && stream->read(stream, &byte, 1) != -1)
        result = patience_wait(patience, stream->fd, stream->waits_for(stream), err);
    buf_release(&frame);
    return result;
}

void guest_welcome_release(struct guest_welcome *welcome)
{
    string_set(&welcome->instance, NULL);
    string_set(&welcome->workspace, NULL);
}
