#include "vm/guest/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/guest/guest.h"
#include "vm/guest/proxy.h"

#define STATE_FILE "shell-state"
#define STATE_END "#end\n"
#define DEFINITIONS_FILE "shell-definitions"

/* The script comes on a descriptor, since an argument holds only 128 KiB. It is all one line, so
 * that bash's messages count the lines of the command. The state is saved after the command, or by
 * the trap if the command calls exit; so a command may set a trap of its own. */
static const char wrapper[] =
    "IFS= read -r -d '' __before <&3; IFS= read -r -d '' __command <&3; exec 3<&-; "
    "__save() { :; }; eval \"$__before\"; unset __before; "
    "trap '{ __save; } 2>/dev/null' EXIT; eval \"$__command\"; "
    "{ __status=$?; set +xev; __save; __save() { :; }; } 2>/dev/null; builtin exit $__status";

static const char *const quiet_settings[] = {
    "TERM=dumb",
    "PAGER=cat",
    "GIT_PAGER=cat",
    "MANPAGER=cat",
    "EDITOR=true",
    "VISUAL=true",
    "GIT_EDITOR=true",
    "GIT_TERMINAL_PROMPT=0",
    "NO_COLOR=1",
    "PYTHONUNBUFFERED=1",
    "DEBIAN_FRONTEND=noninteractive",
};

/* Chromium's own sandbox needs a user namespace, which the seccomp filter refuses. */
static const char *const browser_settings[] = {
    "CHROME_EXTRA_FLAGS=--no-sandbox",
    "PUPPETEER_DANGEROUS_NO_SANDBOX=true",
    "ELECTRON_DISABLE_SANDBOX=1",
};

/* Prints what shell_init defined and did not export. Its functions need its variables and
 * options too. */
static const char print_definitions[] =
    "( set +eux; IFS=$'\\n'; unset -f __save; builtin declare -f\n"
    "for __name in $(builtin compgen -v); do\n"
    "  case $__name in __name | __known | BASH* | PIPESTATUS) continue ;; esac\n"
    "  [[ $'\\n'$__known$'\\n' == *$'\\n'$__name$'\\n'* ]] ||\n"
    "    [[ $(builtin declare -p $__name) =~ ^declare\\ -[[:alpha:]]*x ]] ||\n"
    "    builtin declare -p $__name\n"
    "done; builtin echo \"__options='${BASHOPTS//:/ }'\"; builtin alias -p )";

static struct buf state;

void shell_set_variable(struct list *env, const char *setting)
{
    size_t name = strcspn(setting, "=") + 1;
    for (size_t i = 0; i < env->count; i++) {
        if (!strncmp(env->items[i], setting, name)) {
            string_set(&env->items[i], setting);
            return;
        }
    }
    list_add(env, setting);
}

void shell_environment(struct list *env, bool for_person)
{
    for (char **setting = environ; *setting; setting++)
        if (!starts_with(*setting, "SSH_"))
            shell_set_variable(env, *setting);
    shell_set_variable(env, "LANG=C.UTF-8");
    for (size_t i = 0; !for_person && i < COUNT(quiet_settings); i++)
        shell_set_variable(env, quiet_settings[i]);
    bool is_filtered = streq(guest.top, "/") && prctl(PR_GET_SECCOMP) > 0;
    for (size_t i = 0; is_filtered && i < COUNT(browser_settings); i++)
        shell_set_variable(env, browser_settings[i]);
    const char *top = streq(guest.top, "/") ? "" : guest.top;
    char *places[] = {xformat("WORKSPACE=%s", guest.workspace),
                      xformat("MEMORIES=%s/memories", top), xformat("SKILLS=%s/skills", top)};
    for (size_t i = 0; i < COUNT(places); i++) {
        shell_set_variable(env, places[i]);
        free(places[i]);
    }
    for (size_t i = 0; i < proxy_variables()->count; i++)
        shell_set_variable(env, proxy_variables()->items[i]);
    for (size_t i = 0; i < guest.variables.count; i++)
        shell_set_variable(env, guest.variables.items[i]);
}

static bool has_init(void)
{
    return guest.shell_init && *guest.shell_init;
}

static void write_own_file(struct buf *out, const char *name)
{
    char *file = path_join(guest.folder, name);
    buf_shell_word(out, file);
    free(file);
}

/* In an eval of its own, so that a syntax error in it skips nothing else. A function may have been
 * written with extglob on. */
static void write_state(struct buf *out)
{
    buf_puts(out, "shopt -s extglob; ");
    if (has_init()) {
        buf_puts(out, ". ");
        write_own_file(out, DEFINITIONS_FILE);
        buf_puts(out, " 2>/dev/null; ");
    }
    buf_puts(out, "builtin eval ");
    buf_shell_word(out, state.data);
    buf_puts(out, " 2>/dev/null; builtin shopt -u extglob; __old=${OLDPWD-}\n");
    if (has_init())
        buf_puts(out, "builtin shopt -s ${__options-expand_aliases} 2>/dev/null\n");
}

/* The folder may be empty in the user's checkout, and a base has only files. */
static void write_start_folder(struct buf *out)
{
    if (!guest.start || !*guest.start)
        return;
    buf_puts(out, "__start=./");
    buf_shell_word(out, guest.start);
    buf_puts(out, "; [ -d \"$__start\" ] || mkdir -p \"$__start\"; builtin cd \"$__start\"\n");
}

/* It runs once; later commands read what it defined from a file. */
static void write_init(struct buf *out, bool keeps_state)
{
    if (keeps_state)
        buf_puts(out, "__known=$(compgen -v 2>/dev/null)\n");
    buf_printf(out, "%s\nbuiltin shopt -s expand_aliases\n", guest.shell_init);
    if (!keeps_state)
        return;
    buf_printf(out, "%s 2>/dev/null >|", print_definitions);
    write_own_file(out, DEFINITIONS_FILE);
    buf_puts(out, " || :\n");
}

static void write_preamble(struct buf *out, unsigned flags, bool keeps_state, bool restores,
                           bool is_ahead)
{
    /* When memory runs out, the kernel kills a command before the guest or anything else. */
    buf_puts(out,
             "{ builtin echo " COMMAND_OOM_SCORE " >/proc/self/oom_score_adj; } 2>/dev/null; ");
    if (restores)
        write_state(out);
    /* TMOUT would end the wait, and may be read-only. */
    if (is_ahead)
        buf_puts(out,
                 "{ LC_ALL=C IFS= builtin read ${TMOUT:+\"-t99999999\"} -r -d '' __command <&4;"
                 " } 2>/dev/null || builtin exit; command exec 4<&-; SECONDS=0\n");
    buf_puts(out, "__workspace=");
    buf_shell_word(out, guest.workspace);
    buf_puts(out, "; builtin cd \"$__workspace\"\n");
    if (restores) {
        buf_puts(out, "builtin cd -- \"$__folder\" 2>/dev/null || "
                      "echo \"$__folder is gone; now in $PWD\"; OLDPWD=$__old\n");
    } else if (!(flags & CALL_NO_INIT) && guest.shell_init) {
        write_start_folder(out);
        if (has_init())
            write_init(out, keeps_state);
    }
    if (keeps_state) {
        buf_puts(out, "__save() { { builtin export -p; builtin export -pf; "
                      "builtin printf '__folder=%q\\n#end\\n' \"${__back-${PWD-}}\"; } >|");
        write_own_file(out, STATE_FILE);
        buf_puts(out, "; }\n");
    }
}

static pid_t spawn(int script, int later, int out, int errors, char **env)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, script, 3);
    if (later >= 0)
        posix_spawn_file_actions_adddup2(&files, later, 4);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid;
    char *argv[] = {"bash", "--norc", "-c", (char *)wrapper, NULL};
    errno = posix_spawnp(&pid, "bash", &files, &attributes, argv, env);
    if (errno)
        pid = -1;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return pid;
}

static pid_t start(const char *script, int later, unsigned flags, bool keeps_state, int out,
                   int errors)
{
    bool restores = state.size && !(flags & CALL_CLEAN_SHELL);
    struct list env = {0};
    struct buf input = {0};
    if (!restores)
        shell_environment(&env, false);
    write_preamble(&input, flags, keeps_state, restores, later >= 0);
    buf_printf(&input, "%c%s%c", '\0', script, '\0');
    int fd = memfd_create("command", MFD_CLOEXEC);
    pid_t pid = -1;
    if (fd >= 0 && file_write_all(fd, input.data, input.size) == 0 && lseek(fd, 0, SEEK_SET) == 0)
        pid = spawn(fd, later, out, errors, env.items ? env.items : (char *[]){NULL});
    close_fd(&fd);
    buf_release(&input);
    list_release(&env);
    return pid;
}

pid_t shell_start(const char *script, unsigned flags, bool keeps_state, int out, int errors)
{
    return start(script, -1, flags, keeps_state, out, errors);
}

pid_t shell_start_ahead(int later, int out)
{
    /* Above the numbers that the child's other descriptors get first. */
    int moved = state.size ? fcntl(later, F_DUPFD_CLOEXEC, 5) : -1;
    pid_t pid = moved < 0 ? -1 : start("", moved, 0, true, out, out);
    close_fd(&moved);
    return pid;
}

void shell_forget_state(void)
{
    buf_release(&state);
}

void shell_keep_state(void)
{
    struct buf fresh = {0};
    if (file_read_at(guest.folder_fd, STATE_FILE, O_NONBLOCK, 4 * MIB, &fresh) == 0 &&
        ends_with(buf_text(&fresh), STATE_END)) {
        buf_resize(&state, 0);
        buf_puts(&state, fresh.data);
    }
    unlinkat(guest.folder_fd, STATE_FILE, 0);
    buf_release(&fresh);
}
