/* Finds the command, prepares the process, runs the command and reports its error. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "actors/tools/sql/sql.h"
#include "base/confine.h"
#include "base/log.h"
#include "base/spawner.h"
#include "base/text.h"
#include "cli/chat/chat.h"
#include "cli/client/client.h"
#include "cli/command.h"
#include "cli/confine/confinement.h"
#include "cli/session/worker.h"
#include "cli/state/server_folder.h"
#include "cli/version.h"
#include "config/secret_cache.h"
#include "image/image.h"
#include "vm/drivers/local/box_scan.h"

#define COMMAND_ROW(name) &name##_command,
static const struct command *const commands[] = {COMMANDS(COMMAND_ROW)};

static void print_usage(FILE *to, const char *group)
{
    fputs("reins runs coding agents. A task goes in, and an overlay of changes comes out.\n\n", to);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (starts_with(commands[i]->name, group))
            fprintf(to, "  reins %-16s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEach command takes --help. To begin:\n\n"
          "  export ANTHROPIC_API_KEY=...\n"
          "  reins chat\n"
          "  reins run \"Make the failing test pass\" -C path/to/project --out out\n",
          to);
}

/* Whether the word only starts commands, as `memory` does. `audit` is a command itself. */
static bool names_group(const char *word)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (streq(commands[i]->name, word))
            return false;
    for (size_t i = 0; i < COUNT(commands); i++)
        if (starts_with(commands[i]->name, word) && commands[i]->name[strlen(word)] == ' ')
            return true;
    return false;
}

/* Moves *argv past the command's one or two words. */
static const struct command *find_command(char ***argv, struct error *err)
{
    char **words = *argv, *both = xformat("%s %s", words[0], words[1] ? words[1] : "");
    const struct command *found = NULL;
    struct list names = {0};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const char *name = commands[i]->name;
        list_add(&names, name);
        if (streq(name, strchr(name, ' ') ? both : words[0]))
            found = commands[i];
    }
    if (found) {
        *argv += strchr(found->name, ' ') ? 2 : 1;
    } else if (*words[0] == '-') {
        error_fill(err, ERR_USAGE, "Put the command first; `reins --help` lists them.",
                   "%.100s is not a command", words[0]);
    } else {
        bool is_group = names_group(words[0]);
        error_fill(err, ERR_USAGE, NULL, "unknown command \"%.100s\"", is_group ? both : words[0]);
        error_remedy(err, "Did you mean \"%s\"? `reins --help` lists them all.",
                     text_nearest(is_group ? both : words[0], &names));
    }
    list_release(&names);
    free(both);
    return found;
}

static int prepare_process(struct error *err)
{
    /* If stderr is closed, the next file would get its descriptor, and progress would overwrite it.
     */
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return error_errno(err, "cannot open /dev/null");
    spawner_set_guard(&programs_guard);
    if (spawner_start(err) < 0)
        return -1;
    confine_process();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Workers mostly wait, so an arena for each would only hold memory. */
    mallopt(M_ARENA_MAX, 2);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return 0;
}

static int dispatch(struct arguments *arguments, char **argv, struct error *err)
{
    bool is_worker = streq(*argv, SESSION_WORKER_WORD) && argv[1];
    argv += is_worker;
    const struct command *command = find_command(&argv, err);
    if (!command || arguments_parse(arguments, command, argv, err) < 0)
        return -1;
    if (flag_text(arguments, "--help")) {
        command_print_help(command);
        return EXIT_DONE;
    }

    if (flag_text(arguments, "--server") && command->scope == WORKS_ON_STATE_FOLDER)
        return error_set(err, ERR_USAGE, "Leave out --server, and run it on the server's machine.",
                         "`reins %s` works on the state folder, not through a server",
                         command->name);
    if (!client_names_server(arguments) && server_folder_enter(arguments, err) < 0)
        return -1;
    enum log_level level = command == &serve_command ? LOG_INFO : LOG_OFF;
    if (log_init(level, secrets_redact, err) < 0 || prepare_process(err) < 0)
        return -1;
    if (command_uses_service(command)) {
        arguments->client = client_open(arguments, err);
        if (!arguments->client)
            return -1;
    }
    int code = is_worker ? session_worker_run(arguments) : command->run(arguments, err);
    client_close(arguments->client);
    return code;
}

static void print_error_as_json(const struct error *err)
{
    static const char *const codes[] = {[EXIT_FAILED] = "failed",
                                        [EXIT_USAGE] = "usage",
                                        [EXIT_PARKED] = "unavailable",
                                        [EXIT_CONFLICT] = "conflict",
                                        [EXIT_CANCELLED] = "cancelled"};
    cJSON *root = cJSON_CreateObject(), *error = json_set(root, "error", cJSON_CreateObject());
    char *message = error_text(err);
    json_set_string(error, "code", codes[exit_code_of_error(err)]);
    json_set_string(error, "message", message);
    print_json(root);
    cJSON_Delete(root);
    free(message);
}

static bool asks_for_help(const char *word)
{
    return streq(word, "--help") || streq(word, "-h") || streq(word, "help");
}

/* Handles --version and a request for the list of commands. Returns -1 for anything else. */
static int print_version_or_usage(int count, char **argv)
{
    if (count == 2 && (streq(argv[1], "--version") || streq(argv[1], "version"))) {
        version_print();
        return EXIT_DONE;
    }
    bool is_group = count > 1 && names_group(argv[1]);
    const char *word = argv[count ? 1 + is_group : 0];
    if (word && !asks_for_help(word))
        return -1;
    print_usage(word ? stdout : stderr, is_group ? argv[1] : "");
    return word ? EXIT_DONE : EXIT_USAGE;
}

int main(int count, char **argv)
{
    if (count == 2 && streq(argv[1], SQL_CHILD_WORD))
        return sql_child_main();
    if (count == 2 && streq(argv[1], BOX_SCAN_CHILD_WORD))
        return box_scan_child_main();
    if (count == 2 && streq(argv[1], IMAGE_CHILD_ARGUMENT))
        image_child_main();
    struct arguments arguments = {0};
    struct error err = {0};
    char *plain_chat[] = {argv[0], "chat", NULL};
    if (count == 1 && chat_check_terminal(&err) == 0) {
        argv = plain_chat;
        count++;
    }
    int code = print_version_or_usage(count, argv);
    if (code < 0)
        code = dispatch(&arguments, argv + 1, &err);
    if (code < 0) {
        code = exit_code_of_error(&err);
        print_error(&err);
        if (wants_json(&arguments))
            print_error_as_json(&err);
    }
    arguments_release(&arguments);
    log_finish();
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        fprintf(stderr, "reins: cannot write the result: %s\n", strerror(errno));
        if (code == EXIT_DONE)
            code = EXIT_FAILED;
    }
    return code;
}
