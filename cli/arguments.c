/* Parses a command's words and flags, and prints its help. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"

static const struct flag common_flags[] = {
    {"--config", "FILE", "the config file (REINS_CONFIG)"},
    {"--state", "DIR", "where jobs are kept (REINS_STATE)"},
    {"--json", NULL, "print the result as JSON"},
    {"--server", "URL", "a server to work through (REINS_SERVER), after login or with REINS_TOKEN"},
    {"--help", NULL, "show this help"},
    {0}};

static const struct flag *find_flag(const struct command *command, const char *name,
                                    struct error *err)
{
    const struct flag *tables[] = {command->flags, common_flags};
    struct list known = {0};
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const struct flag *flag = tables[i]; flag && flag->name; flag++) {
            if (streq(flag->name, name)) {
                list_release(&known);
                return flag;
            }
            list_add(&known, flag->name);
        }
    }
    error_fill(err, ERR_USAGE, NULL, "unknown flag %.100s", name);
    error_remedy(
        err, "Did you mean %s? See `reins %s --help`; text that starts with a dash goes after --.",
        text_nearest(name, &known), command->name);
    list_release(&known);
    return NULL;
}

bool flag_takes_value(const struct command *command, const char *name)
{
    struct error unknown;
    const struct flag *flag = find_flag(command, name, &unknown);
    return flag && flag->value && *flag->value != '[';
}

static void add_value(struct arguments *arguments, const struct flag *flag, const char *value)
{
    if (!map_get(&arguments->flags, flag->name))
        map_put(&arguments->flags, flag->name, NEW(struct list));
    list_add(map_get(&arguments->flags, flag->name), value);
}

/* Returns how many words it consumed, or -1. */
static int parse_flag(struct arguments *arguments, char **argv, struct error *err)
{
    const char *word = streq(argv[0], "-h") ? "--help" : argv[0];
    size_t size = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *joined = word[size] ? word + size + (word[size] == '=') : NULL;
    char *name = xmemdup(word, size);
    const struct flag *flag = find_flag(arguments->command, name, err);
    free(name);
    if (!flag)
        return -1;
    bool takes_next = !joined && flag->value && *flag->value != '[';
    const char *value = joined ? joined : "";
    if (takes_next)
        value = argv[1];
    if (joined && !flag->value)
        return error_set(err, ERR_USAGE, "Leave out the value.", "%s takes no value", flag->name);
    if (!value || (!*value && (joined || takes_next) && !streq(flag->value, "CMD")))
        return error_set(err, ERR_USAGE, NULL, "%s needs a value: %s %s", flag->name, flag->name,
                         flag->value);
    add_value(arguments, flag, value);
    return 1 + takes_next;
}

/* Text that starts with a dash is not always a flag. A task may be a list: "- fix this". */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !strchr(" \t\n", word[1]) &&
           !memchr(word, '\n', strcspn(word, "="));
}

static int check_count(const struct arguments *arguments, struct error *err)
{
    const struct command *command = arguments->command;
    size_t count = arguments->words.count;
    if (flag_text(arguments, "--help") || (count >= command->min && count <= command->max))
        return 0;
    if (count < command->min)
        error_fill(err, ERR_USAGE, NULL, "`reins %s` needs %s", command->name, command->words);
    else
        error_fill(err, ERR_USAGE, NULL, "`reins %s` does not expect \"%.100s\"", command->name,
                   arguments->words.items[command->max]);
    error_remedy(err, "%sSee `reins %s --help`.",
                 count > command->max ? "Put text of several words in quotes. " : "",
                 command->name);
    return -1;
}

int arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                    struct error *err)
{
    *arguments = (struct arguments){.command = command};
    while (*argv && !streq(*argv, "--")) {
        int taken = 1;
        if (is_flag(*argv))
            taken = parse_flag(arguments, argv, err);
        else
            list_add(&arguments->words, *argv);
        if (taken < 0)
            return -1;
        argv += taken;
    }
    arguments->before_dashes = arguments->words.count;
    for (argv += *argv != NULL; *argv; argv++)
        list_add(&arguments->words, *argv);
    return check_count(arguments, err);
}

static void free_values(void *values)
{
    list_release(values);
    free(values);
}

void arguments_release(struct arguments *arguments)
{
    list_release(&arguments->words);
    map_release(&arguments->flags, free_values);
}

static void print_flags(const struct command *command, const struct flag *flag)
{
    bool is_common = flag == common_flags;
    for (; flag && flag->name; flag++) {
        if (is_common && streq(flag->name, "--server") && !command_uses_service(command))
            continue;
        char *form = xformat("%s%s%s", flag->name, flag->value && *flag->value != '[' ? " " : "",
                             flag->value ? flag->value : "");
        if (flag->help)
            printf("  %-22s %s\n", form, flag->help);
        free(form);
    }
}

void command_print_help(const struct command *command)
{
    const char *words = or_empty(command->words);
    printf("Usage: reins %s [flags]%s%s\n\n%s.\n\n", command->name, *words ? " " : "", words,
           command->summary);
    print_flags(command, command->flags);
    print_flags(command, common_flags);
}

const struct list *flag_list(const struct arguments *arguments, const char *name)
{
    static const struct list none;
    const struct list *values = map_get(&arguments->flags, name);
    return values ? values : &none;
}

const char *flag_text(const struct arguments *arguments, const char *name)
{
    const struct list *values = flag_list(arguments, name);
    return values->count ? values->items[values->count - 1] : NULL;
}

int flag_number(const struct arguments *arguments, const char *name, bool whole, double max,
                double *number, struct error *err)
{
    const char *text = flag_text(arguments, name);
    char *end;
    if (!text)
        return 0;
    *number = strtod(text, &end);
    if (!*end && *number > 0 && *number <= max && (!whole || *number == floor(*number)))
        return 0;
    error_fill(err, ERR_USAGE, NULL, "%s cannot be \"%.50s\"", name, text);
    error_remedy(err, "Give a %snumber above 0, and at most %.15g.", whole ? "whole " : "", max);
    return -1;
}

const char *flag_or_variable(const struct arguments *arguments, const char *name,
                             const char *variable)
{
    const char *value = flag_text(arguments, name) ? flag_text(arguments, name) : getenv(variable);
    return value && *value ? value : NULL;
}

void flag_to_param(const struct arguments *arguments, const char *name, cJSON *params)
{
    if (flag_text(arguments, name))
        json_set_string(params, name + strlen("--"), flag_text(arguments, name));
}

bool command_uses_service(const struct command *command)
{
    return command->scope == USES_SERVICE || command->scope == ADMINISTERS;
}

const char *arguments_word(const struct arguments *arguments, size_t index)
{
    return index < arguments->words.count ? arguments->words.items[index] : NULL;
}

bool wants_json(const struct arguments *arguments)
{
    return flag_text(arguments, "--json");
}

char *arguments_shell_command(const struct arguments *arguments, size_t first)
{
    const struct list *words = &arguments->words;
    struct buf script = {0};
    for (size_t i = first; i < words->count; i++) {
        buf_puts(&script, i > first ? " " : "");
        if (words->count - first == 1)
            buf_puts(&script, words->items[i]);
        else
            buf_shell_word(&script, words->items[i]);
    }
    return buf_detach(&script);
}
