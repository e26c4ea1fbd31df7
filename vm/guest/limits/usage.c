#include "vm/guest/limits/usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

/* Fields of /proc/PID/stat, counted from the state. */
enum { PARENT = 1, SESSION = 3, THREADS = 17, RESIDENT_PAGES = 21, FIELDS };

bool usage_read_file(pid_t pid, const char *name, struct buf *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    buf_resize(text, 0);
    return file_read_at(AT_FDCWD, path, 0, 64 * KIB, text) == 0;
}

int64_t usage_number(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

/* A command that fakes one of these names is still killed, only later than the others. */
static bool is_own_program(const char *name)
{
    return starts_with(name, "(reins-guest)") || starts_with(name, "(guest") ||
           starts_with(name, "(sshd");
}

static pid_t other_thread(pid_t pid)
{
    struct list names = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    pid_t thread = pid;
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count && thread == pid; i++)
        thread = (pid_t)strtol(names.items[i], NULL, 10);
    close_fd(&folder);
    list_release(&names);
    return thread;
}

static void add_process(struct usage *usage, pid_t pid, struct buf *text)
{
    int64_t fields[FIELDS];
    /* The process name, in parentheses, may contain anything. The state and the numbers follow
     * it. */
    char *at = usage_read_file(pid, "stat", text) ? strrchr(buf_text(text), ')') : NULL;
    if (!at || strlen(at) <= 3)
        return;
    bool is_zombie = at[2] == 'Z';
    at += 3;
    for (int i = 1; i < FIELDS; i++)
        fields[i] = strtoll(at, &at, 10);
    struct process_usage *process = PUSH(usage->items, usage->count);
    *process = (struct process_usage){
        .pid = pid,
        .parent = (pid_t)fields[PARENT],
        .thread = pid,
        .session = (pid_t)fields[SESSION],
        .is_command = fields[SESSION] > 1 && !is_own_program(strchr(text->data, '(')),
        .has_ended = is_zombie && fields[THREADS] <= 1,
        .used = {[USED_TASKS] = fields[THREADS],
                 [USED_MEMORY] = fields[RESIDENT_PAGES] * getpagesize()}};
    if (is_zombie && !process->has_ended) {
        process->thread = other_thread(pid);
        usage_read_file(process->thread, "status", text);
        process->used[USED_MEMORY] = usage_number(buf_text(text), "\nVmRSS:") * 1024;
    }
    if (process->is_command && usage_read_file(process->thread, "io", text))
        process->used[USED_WRITES] = usage_number(buf_text(text), "\nwrite_bytes:");
}

static int by_session(const void *one, const void *other)
{
    const struct process_usage *a = one, *b = other;
    return a->session - b->session;
}

void usage_read(struct usage *usage)
{
    struct list names = {0};
    struct buf text = {0};
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(proc, &names);
    close_fd(&proc);
    for (size_t i = 0; i < names.count; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (pid > 0)
            add_process(usage, pid, &text);
    }
    if (usage->count)
        qsort(usage->items, usage->count, sizeof *usage->items, by_session);
    buf_release(&text);
    list_release(&names);
}

void usage_release(struct usage *usage)
{
    free(usage->items);
    *usage = (struct usage){0};
}

int64_t usage_total(const struct usage *usage, enum resource resource)
{
    int64_t total = 0;
    for (size_t i = 0; i < usage->count; i++)
        total += usage->items[i].used[resource];
    return total;
}

pid_t usage_largest(const struct usage *usage, enum resource resource, int64_t *amount)
{
    pid_t largest = 0;
    *amount = 0;
    for (size_t i = 0; i < usage->count;) {
        pid_t session = usage->items[i].session;
        int64_t sum = 0;
        bool runs = false;
        for (; i < usage->count && usage->items[i].session == session; i++) {
            sum += usage->items[i].used[resource];
            runs |= usage->items[i].is_command && !usage->items[i].has_ended;
        }
        if (runs && sum >= *amount) {
            largest = session;
            *amount = sum;
        }
    }
    return largest;
}

pid_t usage_newest(const struct usage *usage)
{
    for (size_t i = usage->count; i--;)
        if (usage->items[i].is_command && !usage->items[i].has_ended)
            return usage->items[i].session;
    return 0;
}
