#include "cli/eval/harbor/dockerfile.h"

#include <ctype.h>
#include <strings.h>

#include "base/map.h"
#include "base/path.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MAX_WORD 4096

struct dockerfile {
    struct map variables; /* from ARG and ENV */
    char *workdir;
    char *heredoc_end;
    int line, entrypoint_line;
};

int dockerfile_check_image(const char *image, struct error *err)
{
    static const char *const transports[] = {"dir:",           "oci:",
                                             "oci-archive:",   "docker-archive:",
                                             "docker-daemon:", "containers-storage:",
                                             "sif:",           "ostree:",
                                             "tarball:"};
    bool is_name = isalnum((unsigned char)*image) && !image[strspn(image, NAME_LETTERS ".-/:@")] &&
                   !strstr(image, ":/") && !strstr(image, ":.") && !strstr(image, "..");
    for (size_t i = 0; i < COUNT(transports); i++)
        is_name &= !starts_with(image, transports[i]);
    if (is_name)
        return 0;
    return error_set(err, ERR_USAGE, "Give [registry/]name[:tag][@digest].",
                     "\"%.100s\" is not the name of an image", image);
}

/* Appends the value of $NAME, ${NAME} or ${NAME:-default}, and returns what follows it. */
static const char *expand_variable(const struct dockerfile *file, const char *at, struct buf *out)
{
    bool has_braces = at[1] == '{';
    const char *start = at + 1 + has_braces, *end = start + strspn(start, NAME_LETTERS);
    const char *close = has_braces ? strchr(end, '}') : NULL;
    char *name = xmemdup(start, (size_t)(end - start));
    const char *value = map_get(&file->variables, name);
    free(name);
    bool has_default = close && starts_with(end, ":-");
    if (has_default && !*or_empty(value))
        buf_add(out, end + 2, (size_t)(close - end - 2));
    else if (value && (!has_braces || has_default || close == end))
        buf_puts(out, value);
    else
        buf_putc(out, '$');
    return close ? close + 1 : end;
}

/* Drops quotes. What cannot be expanded leaves a "$". */
static char *expand(const struct dockerfile *file, const char *word)
{
    struct buf out = {0};
    buf_puts(&out, "");
    while (*word && out.size < MAX_WORD) {
        if (*word == '$') {
            word = expand_variable(file, word, &out);
            continue;
        }
        if (!strchr("\"'", *word))
            buf_putc(&out, *word);
        word++;
    }
    buf_puts(&out, *word ? "$" : "");
    return buf_detach(&out);
}

static int check_source(const struct dockerfile *file, const char *word, struct error *err)
{
    char *image = expand(file, word);
    int result = dockerfile_check_image(image, err);
    free(image);
    return result;
}

static int check_flag(const struct dockerfile *file, const char *flag, struct error *err)
{
    char *plain = path_fold_case(expand(file, flag));
    struct list parts = {0};
    int result = 0;
    if (starts_with(plain, "--security") ||
        (starts_with(plain, "--network") && !ends_with(plain, "=none") &&
         !ends_with(plain, "=default")))
        result = error_set(err, ERR_USAGE, NULL, "%.100s is not supported", flag);
    if (starts_with(plain, "--from") || starts_with(plain, "--mount="))
        list_split(&parts, plain + strlen(plain[2] == 'f' ? "--" : "--mount="), ',');
    for (size_t i = 0; result == 0 && i < parts.count; i++)
        if (starts_with(parts.items[i], "from="))
            result = dockerfile_check_image(parts.items[i] + strlen("from="), err);
    list_release(&parts);
    free(plain);
    return result;
}

static void define(struct dockerfile *file, char **words)
{
    for (; *words; words++) {
        char *value = strchr(*words, '=');
        if (!value)
            continue;
        *value++ = '\0';
        free(map_put(&file->variables, *words, expand(file, value)));
    }
}

static void change_folder(struct dockerfile *file, const char *word)
{
    char *given = expand(file, word), *joined = path_join(or_default(file->workdir, "/"), given);
    free(file->workdir);
    file->workdir = path_tidy(joined);
    free(given);
    free(joined);
}

static void find_heredoc(struct dockerfile *file, char **words)
{
    for (; *words; words++) {
        const char *mark = strstr(*words, "<<");
        if (!mark || mark[2] == '<')
            continue;
        mark += strspn(mark, "<-\"'");
        if (isalpha((unsigned char)*mark) || *mark == '_') {
            free(file->heredoc_end);
            file->heredoc_end = xmemdup(mark, strspn(mark, NAME_LETTERS));
        }
    }
}

static bool is_from(char **words, char **rest)
{
    return !strcasecmp(*words, "FROM") && *rest && (!rest[1] || !strcasecmp(rest[1], "AS"));
}

static void follow(struct dockerfile *file, char **words, char **rest)
{
    if (is_from(words, rest)) {
        string_set(&file->workdir, NULL);
        file->entrypoint_line = 0;
    } else if (!strcasecmp(*words, "WORKDIR") && *rest) {
        change_folder(file, *rest);
    } else if (!strcasecmp(*words, "ENTRYPOINT") && *rest) {
        bool is_cleared = streq(*rest, "[]") || streq(*rest, "[\"\"]") || streq(rest[1], "]");
        file->entrypoint_line = is_cleared ? 0 : file->line;
    } else if (!strcasecmp(*words, "ARG") || !strcasecmp(*words, "ENV")) {
        define(file, rest);
    } else {
        find_heredoc(file, rest);
    }
}

static bool takes_flags(const char *word)
{
    return !strcasecmp(word, "FROM") || !strcasecmp(word, "RUN") || !strcasecmp(word, "COPY") ||
           !strcasecmp(word, "ADD");
}

/* Sources are checked inside a here-document too, since an older engine knows none. */
static int read_instruction(struct dockerfile *file, char **words, struct error *err)
{
    if (!strcasecmp(*words, "ONBUILD") && words[1])
        words++;
    char **rest = words + 1;
    for (; takes_flags(*words) && *rest && starts_with(*rest, "--"); rest++)
        if (check_flag(file, *rest, err) < 0)
            return -1;
    if (is_from(words, rest) && (!file->heredoc_end || strpbrk(*rest, ":$")) &&
        check_source(file, *rest, err) < 0)
        return -1;
    if (!file->heredoc_end)
        follow(file, words, rest);
    else if (streq(*words, file->heredoc_end))
        string_set(&file->heredoc_end, NULL);
    return 0;
}

static int read_joined(struct dockerfile *file, struct buf *joined, struct error *err)
{
    struct list words = {0};
    for (size_t i = 0; i < joined->size; i++)
        if (isspace((unsigned char)joined->data[i]))
            joined->data[i] = ' ';
    list_split(&words, buf_text(joined), ' ');
    int result = words.count ? read_instruction(file, words.items, err) : 0;
    list_release(&words);
    buf_resize(joined, 0);
    return result;
}

static int read_lines(struct dockerfile *file, char *text, struct error *err)
{
    struct buf joined = {0};
    int result = 0, number = 0;
    for (char *line; result == 0 && (line = strsep(&text, "\n"));) {
        const char *start = line + strspn(line, " \t");
        size_t size = strlen(line);
        number++;
        if (!*start || *start == '#')
            continue;
        while (isspace((unsigned char)line[size - 1]) && size > 1)
            size--;
        bool continues = line[size - 1] == '\\';
        file->line = joined.size ? file->line : number;
        buf_add(&joined, line, size - continues);
        result = continues ? 0 : read_joined(file, &joined, err);
    }
    if (result == 0)
        result = read_joined(file, &joined, err);
    buf_release(&joined);
    return result;
}

int dockerfile_read(const struct harbor_task *task, char **workdir, struct error *err)
{
    struct dockerfile file = {0};
    struct buf text = {0};
    int result = task_file_read(task, DOCKERFILE, &text, err);
    if (result >= 0 && read_lines(&file, text.data, err) < 0) {
        result = task_file_blame(task, DOCKERFILE, file.line, err);
    } else if (file.entrypoint_line) {
        error_fill(err, ERR_USAGE, NULL, "an ENTRYPOINT is not supported");
        result = task_file_blame(task, DOCKERFILE, file.entrypoint_line, err);
    }
    bool is_known = file.workdir && !strchr(file.workdir, '$') && !path_problem(file.workdir + 1);
    *workdir = is_known ? xstrdup(file.workdir) : NULL;
    map_release(&file.variables, free);
    free(file.workdir);
    free(file.heredoc_end);
    buf_release(&text);
    return MIN(result, 0);
}
