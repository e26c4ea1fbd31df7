#include "vm/guest/limits/limit_notes.h"

#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

#define MAX_NOTES 8
#define NOTE_SIZE 256
#define ANSWER_TIMEOUT_MS 2000

static struct note {
    pid_t session;
    char text[NOTE_SIZE];
} notes[MAX_NOTES];
static size_t count;

/* An abstract socket name works even on a full disk. It contains the id of the pid namespace,
 * because containers may share a network namespace. */
static struct sockaddr_un watchdog_address(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "reins-watchdog-%llu",
             (unsigned long long)namespace.st_ino);
    return address;
}

static int open_socket(const struct sockaddr_un *address, socklen_t size)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)address, size) < 0)
        close_fd(&fd);
    return fd;
}

int limit_notes_listen(void)
{
    struct sockaddr_un address = watchdog_address();
    return open_socket(&address, sizeof address);
}

static void remove_note(size_t index)
{
    memmove(notes + index, notes + index + 1, (--count - index) * sizeof *notes);
}

void limit_notes_add(pid_t session, const char *format, ...)
{
    struct note note = {.session = session};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < count; i++)
        if (notes[i].session == session && streq(notes[i].text, note.text))
            return;
    if (count == MAX_NOTES)
        remove_note(0);
    notes[count++] = note;
}

bool limit_notes_receive(int listener, struct limit_request *request)
{
    request->from_size = sizeof request->from;
    return recvfrom(listener, &request->query, sizeof request->query, 0,
                    (struct sockaddr *)&request->from,
                    &request->from_size) == sizeof request->query;
}

void limit_notes_answer(int listener, const struct limit_request *request)
{
    struct buf answer = {0};
    for (size_t i = 0; i < count;) {
        pid_t session = notes[i].session;
        if (session && session != request->query.session && kill(session, 0) == 0) {
            i++;
            continue;
        }
        if (!strstr(buf_text(&answer), notes[i].text))
            buf_printf(&answer, "[%s]\n", notes[i].text);
        remove_note(i);
    }
    sendto(listener, buf_text(&answer), answer.size, 0, (const struct sockaddr *)&request->from,
           request->from_size);
    buf_release(&answer);
}

void limit_notes_ask(const struct limit_query *query, struct buf *out)
{
    struct sockaddr_un address = watchdog_address();
    char answer[MAX_NOTES * (NOTE_SIZE + 3)];
    /* Binding with only the address family makes the kernel choose a name. */
    int fd = open_socket(&address, sizeof address.sun_family);
    if (fd >= 0 &&
        sendto(fd, query, sizeof *query, 0, (struct sockaddr *)&address, sizeof address) > 0 &&
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, ANSWER_TIMEOUT_MS) == 1) {
        ssize_t got = recv(fd, answer, sizeof answer, 0);
        buf_add(out, answer, (size_t)MAX(got, 0));
    }
    close_fd(&fd);
}
