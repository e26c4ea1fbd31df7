#include "overlay/git/run.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/file.h>

#include "base/file.h"

#define GIT_TIMEOUT_S 3600

/* Every command starts with this. safe.directory allows any user's checkout, because the commands
 * used here run no program that its config names. */
static const char command_prefix[] =
    "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c gc.auto=0"
    " -c maintenance.auto=false -c safe.directory=* -C";

/* A git hook inherits these, and they would point git at another repository. */
static const char removed_variables[] =
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR";

/* The allowlist, as patterns separated by spaces. Nothing on it may name a program to run. */
static const char allowed_settings[] =
    "protocol.allow=never pack.writeReverseIndex=false"
    " fetch.negotiationAlgorithm=noop lfs.url=* remote.origin.url=*"
    " http.followRedirects=false http.curloptResolve=*";
/* Some of these run any filter that the config names, so they are used only in scratch
 * repositories. */
static const char scratch_subcommands[] =
    "cat-file check-attr checkout-index ls-tree mktree read-tree update-index";
static const char scratch_options[] = "-r --add --batch --batch-check --buffer --empty "
                                      "--force-remove --info-only --long --replace --temp";
static const char fetch_options[] =
    "--exclude= --include= --object-format=* --update-shallow --git-dir --show-prefix";
static const char general_subcommands[] =
    "check-ignore diff-tree fetch for-each-ref index-pack init log ls-files ls-remote merge-base"
    " pack-objects push rev-list rev-parse symbolic-ref";
/* These write nothing, so they may be given any repository and work tree. */
static const char read_only_subcommands[] =
    "check-ignore config ls-files ls-tree rev-parse symbolic-ref";
static const char general_options[] =
    "[!-]* -[mqz] --bare --delta-base-offset --force --force-with-lease=* --format=* --git-path"
    " --include-tag --is-ancestor --name-only --no-* --not --path-format=* --prune"
    " --dry-run --recurse-submodules=no --root --stdout --symref --template= --verify"
    " -t --cached --debug --exclude-standard --others --stage --show-object-format --show-toplevel"
    " --diff-merges=separate --git-common-dir --ignore-submodules=all --max-parents=0"
    " --missing=print --objects --raw --stdin"
    " --relative --symbolic-full-name"
    " --first-parent --index-version=2 --max-count=* --missing=allow-any";
static const char allowed_variables[] =
    "GIT_ALLOW_PROTOCOL=none GIT_TERMINAL_PROMPT=0 GIT_NO_REPLACE_OBJECTS=1 LC_ALL=C "
    "GIT_GRAFT_FILE= GIT_HTTP_LOW_SPEED_* no_proxy=localhost,*"
    " GIT_ALTERNATE_OBJECT_DIRECTORIES=* GIT_ATTR_NOSYSTEM=1 GIT_CONFIG_NOSYSTEM=1"
    " GIT_PROTOCOL_FROM_USER=0 GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_[01]=credential.*.helper"
    " GIT_ALLOW_PROTOCOL=http:https HOME=/dev/null GIT_CONFIG_VALUE_0= " GIT_TOKEN_VARIABLE "=*";

static bool matches_any(const char *word, const char *patterns)
{
    struct list all = {0};
    bool found = false;
    list_split(&all, patterns, ' ');
    for (size_t i = 0; word && i < all.count; i++)
        found |= fnmatch(all.items[i], word, 0) == 0;
    list_release(&all);
    return found;
}

static bool is_config_listing(char *const *words, size_t count)
{
    return (count == 3 || (count == 4 && matches_any(words[3], "--blob=* --show-origin"))) &&
           streq(words[0], "--list") && streq(words[1], "--show-scope") && streq(words[2], "-z");
}

bool git_command_is_allowed(const struct list *argv)
{
    struct list first = {0};
    list_split(&first, command_prefix, ' ');
    size_t at = first.count + 1;
    bool is_allowed = argv->count > at;
    for (size_t i = 0; is_allowed && i < first.count; i++)
        is_allowed = streq(argv->items[i], first.items[i]);
    list_release(&first);
    if (is_allowed && starts_with(argv->items[at], "--git-dir=/")) {
        at += 1 + matches_any(argv->items[at + 1], "--work-tree=/*");
        is_allowed = matches_any(argv->items[at], read_only_subcommands);
    }
    if (is_allowed && streq(argv->items[at], "--work-tree=."))
        at++;
    while (is_allowed && streq(argv->items[at], "-c") &&
           matches_any(argv->items[at + 1], allowed_settings))
        at += 2;
    /* With any other arguments, `config` could write a file or read one of any name. */
    if (is_allowed && streq(argv->items[at], "config"))
        return is_config_listing(argv->items + at + 1, argv->count - at - 1);
    /* `lfs fetch` is the only git-lfs subcommand that is needed. */
    if (is_allowed && streq(argv->items[at], "lfs") && streq(argv->items[at + 1], "fetch"))
        at++;
    is_allowed = is_allowed && (matches_any(argv->items[at], general_subcommands) ||
                                matches_any(argv->items[at], scratch_subcommands));
    for (at++;
         is_allowed && at < argv->count && !matches_any(argv->items[at], "-- --end-of-options");
         at++)
        is_allowed = matches_any(argv->items[at], general_options) ||
                     matches_any(argv->items[at], scratch_options) ||
                     matches_any(argv->items[at], fetch_options);
    return is_allowed;
}

bool git_variable_is_allowed(const char *variable)
{
    return matches_any(variable, allowed_variables) || matches_any(variable, removed_variables) ||
           streq(variable, GIT_TOKEN_HELPER);
}

bool git_is_object_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return !text[digits] && (digits == 40 || digits == 64);
}

bool git_is_sha256(const char *id)
{
    return git_is_object_id(id) && strlen(id) == 64;
}

/* The path is quoted, because git would split it at a colon. */
static char *alternates_variable(const char *repository)
{
    struct buf text = {0};
    buf_puts(&text, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
    for (const char *at = repository; *at; at++)
        buf_printf(&text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    buf_puts(&text, "/objects\"");
    return buf_detach(&text);
}

static void add_variables(struct list *env, const struct git *git)
{
    static const char *const inherited[] = {"PATH",          "HOME",          "HTTPS_PROXY",
                                            "https_proxy",   "NO_PROXY",      "no_proxy",
                                            "SSL_CERT_FILE", "GIT_SSL_CAINFO"};
    for (size_t i = 0; i < COUNT(inherited); i++)
        if (getenv(inherited[i]) && !(git->isolated && streq(inherited[i], "HOME")))
            list_take(env, xformat("%s=%s", inherited[i], getenv(inherited[i])));
    list_split(env, removed_variables, ' ');
    list_add_all(env, "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
                 "GIT_GRAFT_FILE=", "LC_ALL=C", NULL);
    if (git->offline)
        list_add(env, "GIT_ALLOW_PROTOCOL=none");
    if (git->isolated)
        list_add_all(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", NULL);
    if (git->borrows_from)
        list_take(env, alternates_variable(git->borrows_from));
    if (git->env)
        list_extend(env, git->env);
}

int git_run(const struct git *git, struct buf *output, struct error *err, ...)
{
    struct list argv = {0}, env = {0};
    va_list arguments;
    list_split(&argv, command_prefix, ' ');
    list_add(&argv, git->folder);
    if (git->git_dir)
        list_take(&argv, xformat("--git-dir=%s", git->git_dir));
    if (git->git_dir && git->work_tree)
        list_take(&argv, xformat("--work-tree=%s", git->work_tree));
    if (git->objects_only)
        list_add(&argv, "--work-tree=.");
    for (size_t i = 0; git->settings && i < git->settings->count; i++)
        list_add_all(&argv, "-c", git->settings->items[i], NULL);
    va_start(arguments, err);
    for (const char *word; (word = va_arg(arguments, const char *));)
        list_add(&argv, word);
    va_end(arguments);
    if (git->last_arguments)
        list_extend(&argv, git->last_arguments);
    add_variables(&env, git);
    struct spawn_io io = {.input = git->input,
                          .input_size = git->input_size,
                          .timeout_s = git->timeout_s ? git->timeout_s : GIT_TIMEOUT_S,
                          .cancelled = git->cancelled,
                          .output_fd = git->output_fd};
    int result = spawn_and_wait(
        &(struct spawn){.argv = &argv, .env = &env, .inherit_env = git->personal}, &io, err);
    if (result < 0 && err->kind == ERR_FAILED && error_text_is_full_disk(buf_text(&io.errors)))
        error_fill(err, ERR_UNAVAILABLE, "Free some disk space, then try again.", "%s", err->cause);
    if (output) {
        buf_release(output);
        *output = io.output;
        io.output = (struct buf){0};
    }
    if (git->errors)
        buf_add(git->errors, buf_text(&io.errors), io.errors.size);
    spawn_io_release(&io);
    list_release(&argv);
    list_release(&env);
    return result;
}

int git_lock_folder(const char *folder, const atomic_bool *cancelled, struct error *err)
{
    if (folder_make(folder, 0700, err) < 0)
        return -1;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (cancelled && *cancelled) {
            close_fd(&fd);
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        }
        poll(NULL, 0, 5);
    }
    return fd < 0 ? error_errno(err, "cannot open %s", folder) : fd;
}
