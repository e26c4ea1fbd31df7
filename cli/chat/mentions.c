#include "cli/chat/mentions.h"

#include <fcntl.h>
#include <histedit.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/visible.h"
#include "cli/image_flags.h"
#include "image/image.h"
#include "overlay/git/run.h"

#define MAX_TEXT_FILE (256 * KIB)
#define SPACES " \t\n"

static bool is_plain_text(const char *text)
{
    struct buf shown = {0};
    visible_name(&shown, text);
    bool is_plain = streq(buf_text(&shown), text);
    buf_release(&shown);
    return is_plain;
}

static char *mention_of(const char *path, bool is_folder)
{
    const char *quote = strchr(path, ' ') ? "\"" : "";
    if (is_folder)
        return xformat("@%s%s/", quote, path);
    return xformat("@%s%s%s ", quote, path, quote);
}

static void add_from_folder(const char *folder, const char *start, struct list *choices)
{
    struct list names = {0};
    const char *name = path_name(start);
    char *parent = xmemdup(start, (size_t)(name - start));
    char *absolute = path_absolute(folder, *parent ? parent : ".");
    int fd = open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        folder_list(fd, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct stat status;
        const char *found = names.items[i];
        if (!starts_with(found, name) || (*found == '.' && !*name) || !is_plain_text(found) ||
            fstatat(fd, found, &status, 0) < 0)
            continue;
        char *path = xformat("%s%s", parent, found);
        list_take(choices, mention_of(path, S_ISDIR(status.st_mode)));
        free(path);
    }
    close_fd(&fd);
    list_release(&names);
    free(absolute);
    free(parent);
}

/* Outside a repository there is nothing to search. */
static void add_from_git(const char *folder, const char *part, struct list *choices)
{
    struct buf paths = {0};
    struct error err;
    git_run(&(struct git){.folder = folder, .offline = true}, &paths, &err, "ls-files", "-z",
            "--cached", "--others", "--exclude-standard", NULL);
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1)
        if (strcasestr(paths.data + at, part) && is_plain_text(paths.data + at))
            list_take(choices, mention_of(paths.data + at, false));
    buf_release(&paths);
}

void mentions_complete(const char *folder, const char *word, struct list *choices)
{
    const char *start = word + 1 + (word[1] == '"');
    add_from_folder(folder, start, choices);
    if (!choices->count)
        add_from_git(folder, start, choices);
}

/* Returns the first @ at or after `from` that starts a word. */
static const char *next_mention(const char *text, const char *from)
{
    const char *at = strchr(from, '@');
    while (at && at > text && !strchr(SPACES "(", at[-1]))
        at = strchr(at + 1, '@');
    return at;
}

static size_t path_size(const char *mention)
{
    return mention[1] == '"' ? strcspn(mention + 2, "\"\n") : strcspn(mention + 1, SPACES);
}

static const char *path_start(const char *mention)
{
    return mention + 1 + (mention[1] == '"');
}

const char *mentions_unfinished(const char *before)
{
    const char *at = next_mention(before, before);
    while (at && path_start(at)[path_size(at)])
        at = next_mention(before, path_start(at) + path_size(at));
    return at;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_image(const char *path)
{
    char start[16];
    int fd = is_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    close_fd(&fd);
    return size > 0 && image_type(&(struct buf){.data = start, .size = (size_t)size});
}

char *mentions_from_drop(const char *paste)
{
    const char **words = NULL;
    int count = 0;
    if (strlen(paste) > PATH_MAX)
        return NULL;
    if (*paste == '/' && is_image(paste))
        return mention_of(paste, false);
    Tokenizer *tokenizer = tok_init(NULL);
    bool is_drop = tok_str(tokenizer, paste, &count, &words) == 0 && count == 1 &&
                   *words[0] == '/' && is_image(words[0]);
    char *mention = is_drop ? mention_of(words[0], false) : NULL;
    tok_end(tokenizer);
    return mention;
}

static int attach_text(struct attachments *attachments, const char *path, const char *name,
                       struct error *err)
{
    struct buf file = {0};
    int result = file_read(path, MAX_TEXT_FILE, &file, err);
    text_from_saved(&file);
    if (result == 0 && text_is_binary(buf_text(&file), file.size))
        result = error_set(err, ERR_USAGE, NULL, "%s is neither text nor an image", name);
    if (result == 0) {
        buf_printf(&attachments->text, "\n\nThe file %s on my machine:\n", name);
        text_fold(&attachments->text, buf_text(&file), file.size);
    } else {
        error_remedy(err, "A text file of up to 256 KiB can be attached. Copy others into the "
                          "project, or leave out the @.");
    }
    buf_release(&file);
    return result;
}

static bool is_outside(const char *project, const char *name, const char *path)
{
    char *tidy = path_tidy(path);
    bool leaves_folder = *name == '/' || starts_with(name, "~/") || starts_with(name, "../");
    bool is_in_project = project && path_inside(tidy, project);
    free(tidy);
    return leaves_folder && !is_in_project;
}

/* Drops punctuation from the end of `name` until it names a file. Returns that file, or NULL. */
static char *find_file(const char *folder, char *name)
{
    for (size_t size = strlen(name); size; name[--size] = '\0') {
        char *path = path_absolute(folder, name);
        if (is_file(path))
            return path;
        free(path);
        if (!strchr(".,;:!?)", name[size - 1]))
            break;
    }
    return NULL;
}

static int attach(const char *folder, const char *project, char *name,
                  struct attachments *attachments, struct error *err)
{
    char *path = find_file(folder, name);
    bool is_wanted = path && !list_has(&attachments->names, name) &&
                     (is_image(path) || is_outside(project, name, path));
    int result = 0;
    if (is_wanted) {
        list_add(&attachments->names, name);
        result = is_image(path) ? image_flags_add_file(attachments->params, path, err)
                                : attach_text(attachments, path, name, err);
    }
    free(path);
    return result;
}

int mentions_attach(const char *folder, const char *project, const char *typed,
                    struct attachments *attachments, struct error *err)
{
    int result = 0;
    for (const char *at = next_mention(typed, typed); at && result == 0;) {
        char *name = xmemdup(path_start(at), path_size(at));
        result = attach(folder, project, name, attachments, err);
        free(name);
        at = next_mention(typed, path_start(at) + path_size(at));
    }
    return result;
}

void attachments_release(struct attachments *attachments)
{
    buf_release(&attachments->text);
    list_release(&attachments->names);
}
