#include "cli/state/server_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/context.h"
#include "cli/state/command_roles.h"
#include "cli/state/environment_file.h"
#include "cli/state/server_note.h"

#define USE_SUDO                                                                                   \
    "For this machine's server, run `sudo reins ...`. For a store of your own, give --config and " \
    "--state."

static bool lacks_variables; /* the installed server has some that this user cannot read */

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool is_unreadable(const char *path)
{
    return access(path, R_OK) < 0 && errno == EACCES;
}

/* Hidden files do not count, because the installed folder is also its account's home. A disk's own
 * lost+found does not either. */
static struct list list_state(const char *path)
{
    struct list all = {0}, names = {0};
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && folder_list(folder, &all) == 0)
        for (size_t i = 0; i < all.count; i++)
            if (*all.items[i] != '.' && !streq(all.items[i], "lost+found"))
                list_add(&names, all.items[i]);
    list_release(&all);
    close_fd(&folder);
    return names;
}

static bool is_in_use(const char *path)
{
    struct list names = list_state(path);
    bool has_state = names.count;
    list_release(&names);
    return has_state;
}

static int stat_in(const char *folder, const char *name, struct stat *status)
{
    char *path = path_join(folder, name);
    int result = lstat(path, status);
    free(path);
    return result;
}

/* Whether only root has used the folder, whoever owns it. */
static bool holds_roots_state(const char *folder)
{
    struct list names = list_state(folder);
    struct stat status;
    bool is_roots = names.count;
    for (size_t i = 0; i < names.count; i++)
        is_roots &= stat_in(folder, names.items[i], &status) == 0 && status.st_uid == 0;
    list_release(&names);
    return is_roots;
}

static bool root_means_installed(const struct arguments *arguments, const char *own)
{
    const char *config = flag_or_variable(arguments, "--config", "REINS_CONFIG");
    if ((config && !is_same_file(config, SYSTEM_CONFIG)) ||
        stat_in(own, SERVER_NOTE, &(struct stat){0}) == 0)
        return false;
    bool prefers = command_has_role(arguments->command, ROLE_PREFERS_SERVER);
    if (is_in_use(own))
        return prefers && is_in_use(INSTALLED_STATE);
    /* The package makes the folder also for people who will never run a server. */
    return (prefers || command_has_role(arguments->command, ROLE_ACCEPTS_SERVER)) &&
           (is_in_use(INSTALLED_STATE) || access(SYSTEM_CONFIG, F_OK) == 0);
}

/* `own` is the caller's default folder. */
static bool means_installed(const struct arguments *arguments, const char *own)
{
    struct stat installed;
    if (stat(INSTALLED_STATE, &installed) < 0)
        return false;
    if (geteuid() == 0)
        return root_means_installed(arguments, own);
    return installed.st_uid == geteuid() && (is_in_use(INSTALLED_STATE) || !is_in_use(own));
}

/* The caller's own variables win. The server's log settings would only add noise to a command. */
static void take_installed_variables(void)
{
    struct buf text = {0};
    struct map variables = {0};
    lacks_variables = is_unreadable(INSTALLED_ENVIRONMENT);
    if (file_read_at(AT_FDCWD, INSTALLED_ENVIRONMENT, 0, 16 * MIB, &text) == 0)
        environment_file_parse(buf_text(&text), &variables);
    MAP_EACH(variable, &variables)
        if (!starts_with(variable->key, "REINS_LOG") && !streq(variable->key, "REINS_SERVER"))
            setenv(variable->key, variable->value, false);
    map_release(&variables, free);
    buf_release(&text);
}

/* Call this as the user who will read the config. */
static void choose_config(const char *folder, bool follows_note, bool is_installed)
{
    struct server_note note = {0};
    if (follows_note)
        note = server_note_read(folder);
    if (note.is_own && note.config && (access(note.config, F_OK) == 0 || errno == EACCES))
        setenv("REINS_CONFIG", note.config, true);
    else if (is_installed && (access(SYSTEM_CONFIG, F_OK) == 0 || errno == EACCES))
        setenv("REINS_CONFIG", SYSTEM_CONFIG, true);
    free(note.config);
}

static bool has_owner(const char *folder, const char *name, struct stat *owned)
{
    return stat_in(folder, name, owned) == 0 && owned->st_uid != 0;
}

/* Returns false if root should stay root: the folder is no server's, or it is root's. A store can
 * name programs to run, and a folder's owner can give any name to a file of root's in it. So one
 * such file is no reason to stay root. */
static bool find_owner(const struct command *command, const char *folder, bool is_named,
                       struct stat *owned)
{
    /* A backup writes nothing to the folder, and its file may be where only root can write. */
    if (command == &store_backup_command)
        return false;
    if (is_same_file(folder, INSTALLED_STATE) && has_owner(folder, ".", owned))
        return !is_named || !holds_roots_state(folder);
    bool is_servers =
        stat_in(folder, SERVER_NOTE, owned) == 0 || command_has_role(command, ROLE_PREFERS_SERVER);
    return has_owner(folder, SERVER_NOTE, owned) ||
           (is_servers && has_owner(folder, "store.db", owned));
}

/* The server could not open a file that root had made in its folder. */
static int become_owner(const char *folder, const struct stat *owned, struct error *err)
{
    static const char *const roots_own[] = {
        "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME",
        "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK",  "USER",           "LOGNAME"};
    const struct passwd *account = getpwuid(owned->st_uid);
    gid_t group = account ? account->pw_gid : owned->st_gid;
    setenv("REINS_STATE", folder, true);
    setenv("HOME", account ? account->pw_dir : folder, true);
    for (size_t i = 0; i < COUNT(roots_own); i++)
        unsetenv(roots_own[i]);
    if (account) {
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    int grouped = account ? initgroups(account->pw_name, group) : setgroups(0, NULL);
    if (grouped == 0 && setresgid(group, group, group) == 0 &&
        setresuid(owned->st_uid, owned->st_uid, owned->st_uid) == 0)
        return 0;
    return error_set(err, ERR_USAGE, "Run the command as that user.",
                     "cannot become the user %u, who owns %s: %s", (unsigned)owned->st_uid, folder,
                     strerror(errno));
}

/* Whether `user add` was meant for the installed server, and lacks only sudo. A system's config
 * without a "server" may be meant for everybody's own jobs. */
static bool forgets_sudo(const struct arguments *arguments, const char *own)
{
    if (arguments->command != &user_add_command || !is_unreadable(INSTALLED_STATE) ||
        flag_or_variable(arguments, "--state", "REINS_STATE") ||
        flag_or_variable(arguments, "--server", "REINS_SERVER") || is_in_use(own))
        return false;
    struct config config;
    struct error ignored; /* opening the store reports it */
    const char *named = flag_or_variable(arguments, "--config", "REINS_CONFIG");
    bool is_servers = config_load(&config, named, &ignored) == 0 &&
                      streq(config.path, SYSTEM_CONFIG) && json_get(config.root, "server") &&
                      !json_get(config.root, "store");
    config_release(&config);
    return is_servers;
}

int server_folder_enter(const struct arguments *arguments, struct error *err)
{
    char *folder = context_state_folder(arguments);
    if (forgets_sudo(arguments, folder)) {
        error_fill(err, ERR_USAGE, USE_SUDO, "this would begin a second store, in %s", folder);
        free(folder);
        return -1;
    }
    bool is_named = flag_or_variable(arguments, "--state", "REINS_STATE");
    bool names_config = flag_or_variable(arguments, "--config", "REINS_CONFIG");
    if (!is_named && means_installed(arguments, folder)) {
        if (geteuid() == 0 && is_in_use(folder))
            print_text(stderr, "reins: using the server's " INSTALLED_STATE ", not %s\n", folder);
        string_set(&folder, INSTALLED_STATE);
        setenv("REINS_STATE", folder, true);
    }
    bool is_installed = is_same_file(folder, INSTALLED_STATE);
    const struct command *command = arguments->command;
    struct stat owned;
    bool changes_user = geteuid() == 0 && find_owner(command, folder, is_named, &owned);
    /* A person's own jobs, `serve` and `check` use the config that they have now. */
    bool administers = command_has_role(command, ROLE_PREFERS_SERVER) && command != &check_command;
    if (is_installed)
        take_installed_variables();
    int result = changes_user ? become_owner(folder, &owned, err) : 0;
    if (!names_config)
        choose_config(folder, administers || changes_user, is_installed);
    free(folder);
    return result;
}

void server_folder_explain(const char *folder, struct error *err)
{
    bool is_installed = is_same_file(folder, INSTALLED_STATE);
    if (is_installed && err->kind == ERR_UNAVAILABLE && lacks_variables)
        error_remedy(err, "If the password is in " INSTALLED_ENVIRONMENT ", run `sudo reins ...` "
                          "without -u. It reads that file, and then becomes this user.");
    else if (is_unreadable(INSTALLED_STATE) && access(SYSTEM_CONFIG, F_OK) == 0 &&
             (is_installed || !is_in_use(folder)))
        error_remedy(err, USE_SUDO);
}
