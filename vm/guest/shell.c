#include "vm/guest/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mnt.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/guest/guest.h"
#include "vm/guest/proxy.h"

#define STATE_FILE "shell-state"
#define STATE_END "#end\n"
#define DEFINITIONS_FILE "shell-definitions"

/* The program that every bash runs. It reads a preamble and the command from descriptor 3, because
 * an argument is limited to 128 KiB. It is a single line, so that the line numbers in bash's
 * messages are those of the command. The state is saved after the command, and by the EXIT trap
 * only if the command calls exit, so a command may set its own trap. */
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

/* Prints the functions, aliases, unexported variables and shell options that shell_init defined. */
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

void shell_environment(struct list *env, bool is_interactive)
{
    for (char **setting = environ; *setting; setting++)
        if (!starts_with(*setting, "SSH_"))
            shell_set_variable(env, *setting);
    shell_set_variable(env, "LANG=C.UTF-8");
    for (size_t i = 0; !is_interactive && i < COUNT(quiet_settings); i++)
        shell_set_variable(env, quiet_settings[i]);
    bool is_filtered = streq(guest.memory_root, "/") && prctl(PR_GET_SECCOMP) > 0;
    for (size_t i = 0; is_filtered && i < COUNT(browser_settings); i++)
        shell_set_variable(env, browser_settings[i]);
    const char *memory_prefix = streq(guest.memory_root, "/") ? "" : guest.memory_root;
    char *path_variables[] = {xformat("WORKSPACE=%s", guest.workspace),
                              xformat("MEMORIES=%s/memories", memory_prefix),
                              xformat("MEMORY_STORES=%s" MNT_MEMORY, memory_prefix),
                              xformat("SKILLS=%s/skills", memory_prefix)};
    for (size_t i = 0; i < COUNT(path_variables); i++) {
        shell_set_variable(env, path_variables[i]);
        free(path_variables[i]);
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

static void write_job_file_path(struct buf *out, const char *name)
{
    char *file = path_join(guest.folder, name);
    buf_shell_word(out, file);
    free(file);
}

/* Writes code that restores the saved state. It has its own eval, so that a syntax error in it does
 * not skip anything else. extglob is on because a saved function may use it. */
static void write_state(struct buf *out)
{
    buf_puts(out, "shopt -s extglob; ");
    if (has_init()) {
        buf_puts(out, ". ");
        write_job_file_path(out, DEFINITIONS_FILE);
        buf_puts(out, " 2>/dev/null; ");
    }
    buf_puts(out, "builtin eval ");
    buf_shell_word(out, state.data);
    buf_puts(out, " 2>/dev/null; builtin shopt -u extglob; __old=${OLDPWD-}\n");
    if (has_init())
        buf_puts(out, "builtin shopt -s ${__options-expand_aliases} 2>/dev/null\n");
}

/* The start folder is created if necessary: it may be empty in the user's checkout, and a base
 * contains only files. */
static void write_start_folder(struct buf *out)
{
    if (!guest.start || !*guest.start)
        return;
    buf_puts(out, "__start=./");
    buf_shell_word(out, guest.start);
    buf_puts(out, "; [ -d \"$__start\" ] || mkdir -p \"$__start\"; builtin cd \"$__start\"\n");
}

/* shell_init runs only once. Later commands load its definitions from a file. */
static void write_init(struct buf *out, bool keeps_state)
{
    if (keeps_state)
        buf_puts(out, "__known=$(compgen -v 2>/dev/null)\n");
    buf_printf(out, "%s\nbuiltin shopt -s expand_aliases\n", guest.shell_init);
    if (!keeps_state)
        return;
    buf_printf(out, "%s 2>/dev/null >|", print_definitions);
    write_job_file_path(out, DEFINITIONS_FILE);
    buf_puts(out, " || :\n");
}

static void write_preamble(struct buf *out, unsigned flags, bool keeps_state, bool restores,
                           bool is_prestarted)
{
    /* When memory runs out, the kernel should kill a command rather than the guest or anything
     * else. */
    buf_puts(out,
             "{ builtin echo " COMMAND_OOM_SCORE " >/proc/self/oom_score_adj; } 2>/dev/null; ");
    if (restores)
        write_state(out);
    /* TMOUT would make this read time out, and it may be read-only, so it is overridden with -t. */
    if (is_prestarted)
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
        write_job_file_path(out, STATE_FILE);
        buf_puts(out, "; }\n");
    }
}

static pid_t spawn(int script, int script_pipe, int out, int errors, char **env)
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
    if (script_pipe >= 0)
        posix_spawn_file_actions_adddup2(&files, script_pipe, 4);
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

static pid_t start(const char *script, int script_pipe, unsigned flags, bool keeps_state, int out,
                   int errors)
{
    bool restores = state.size && !(flags & CALL_CLEAN_SHELL);
    struct list env = {0};
    struct buf input = {0};
    if (!restores)
        shell_environment(&env, false);
    write_preamble(&input, flags, keeps_state, restores, script_pipe >= 0);
    buf_printf(&input, "%c%s%c", '\0', script, '\0');
    int fd = memfd_create("command", MFD_CLOEXEC);
    pid_t pid = -1;
    if (fd >= 0 && file_write_all(fd, input.data, input.size) == 0 && lseek(fd, 0, SEEK_SET) == 0)
        pid = spawn(fd, script_pipe, out, errors, env.items ? env.items : (char *[]){NULL});
    close_fd(&fd);
    buf_release(&input);
    list_release(&env);
    return pid;
}

pid_t shell_start(const char *script, unsigned flags, bool keeps_state, int out, int errors)
{
    return start(script, -1, flags, keeps_state, out, errors);
}

pid_t shell_prestart(int script_pipe, int out)
{
    /* Move the pipe above descriptors 0 to 4, which the child's other dup2 calls overwrite
     * first. */
    int moved = state.size ? fcntl(script_pipe, F_DUPFD_CLOEXEC, 5) : -1;
    pid_t pid = moved < 0 ? -1 : start("", moved, 0, true, out, out);
    close_fd(&moved);
    return pid;
}

void shell_forget_state(void)
{
    buf_release(&state);
}

void shell_load_state(void)
{
    struct buf saved = {0};
    if (file_read_at(guest.folder_fd, STATE_FILE, O_NONBLOCK, 4 * MIB, &saved) == 0 &&
        ends_with(buf_text(&saved), STATE_END)) {
        buf_resize(&state, 0);
        buf_puts(&state, saved.data);
    }
    unlinkat(guest.folder_fd, STATE_FILE, 0);
    buf_release(&saved);
}
