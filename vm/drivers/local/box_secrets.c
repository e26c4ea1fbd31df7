#include "vm/drivers/local/box_secrets.h"

#include "base/credential_files.h"
#include "base/path.h"

/* File extensions, with a space before and after each. "5" is for manual pages such as npmrc.5. */
static const char source_extensions[] =
    " js mjs cjs jsx ts mts cts tsx map py pyi pyc rb pl pm php go rs "
    "java class c h cc cpp hpp lua tcl el md rst html 5 ";
static const char program_extensions[] =
    " sh bash zsh fish csh jar so dll pak bin dat wasm node cfg ";
static const char key_extensions[] = " key pem der p12 pfx p8 pk8 jks jceks keystore ";

static bool has_extension(const char *name, const char *extensions)
{
    const char *dot = strrchr(name, '.');
    const char *at = dot && dot != name && dot[1] ? extensions : NULL;
    while (at && (at = strstr(at + 1, dot + 1)))
        if (at[-1] == ' ' && at[strlen(dot + 1)] == ' ')
            return true;
    return false;
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

/* Returns the part of the path after the innermost package folder, such as node_modules, or NULL if
 * the file is not in a package. */
static const char *in_package(const char *path)
{
    static const char *const folders[] = {"node_modules/", "site-packages/", "dist-packages/"};
    const char *rest = NULL;
    for (size_t i = 0; i < COUNT(folders); i++)
        for (const char *at = rest ? rest : path; (at = strstr(at, folders[i]));) {
            at += strlen(folders[i]);
            rest = at;
        }
    return rest && *rest != '.' && strchr(rest, '/') ? rest : NULL;
}

/* Returns the file's path relative to the exposed folder. */
static const char *relative_path(const struct exposed_file *file)
{
    const char *at = file->path + strlen(file->path);
    for (size_t slashes = 0; at > file->path; at--)
        if (at[-1] == '/' && slashes++ == file->depth)
            break;
    return at;
}

/* Packages ship with keys and sample settings for their tests and development servers. */
static bool is_sample(const struct exposed_file *file)
{
    static const char *const samples[] = {"test",  "fixture", "example", "sample",   "demo",
                                          "spec/", "dummy",   "mock",    "snakeoil", NULL};
    static const char *const servers[] = {"cert", "ssl", "localhost", NULL};
    const char *package = in_package(file->path), *name = path_name(file->path);
    if (*name == '.' || (!package && (file->kind == EXPOSED_MOUNT || file->depth < 2)))
        return false;
    if (has_extension(name, key_extensions) &&
        (file->kind == EXPOSED_CACHE || (package && has_any(package, servers))))
        return true;
    return has_any(package ? package : relative_path(file), samples);
}

static bool is_library_code(const struct exposed_file *file)
{
    const char *name = path_name(file->path);
    return *name != '.' && has_extension(name, source_extensions) &&
           (in_package(file->path) || (file->kind != EXPOSED_MOUNT && file->depth));
}

static bool is_tool_setting(const struct exposed_file *file, const struct list *settings)
{
    size_t size = strlen(file->path);
    if (file->kind == EXPOSED_MOUNT || (file->depth > 1 && file->kind == EXPOSED_CACHE) ||
        in_package(file->path))
        return false;
    for (size_t i = 0; i < settings->count; i++) {
        size_t length = strlen(settings->items[i]);
        if (size > length && file->path[size - length - 1] == '/' &&
            ends_with(file->path, settings->items[i]))
            return true;
    }
    return false;
}

bool box_secrets_match_name(const struct exposed_file *file, const struct list *settings)
{
    const char *name = path_name(file->path);
    /* The name alone does not decide for Go's defaults, system certificates and cloud API
     * descriptions. */
    if (streq(name, "go.env") || (ends_with(name, ".pem") && file->kind == EXPOSED_SYSTEM) ||
        (in_package(file->path) && ends_with(name, ".json") && strcasestr(name, "account")))
        return false;
    return !is_library_code(file) &&
           (credential_path(file->path) || is_tool_setting(file, settings)) && !is_sample(file);
}

/* Looks for "scheme://user:password@host", or for a token in place of the user. Variables and
 * placeholders do not count. */
static bool has_login_url(const char *bytes, size_t size)
{
    const char *end = bytes + size;
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), "://", 3));) {
        at += 3;
        const char *login = at;
        while (at < end && *at && !strchr("@/ \t\r\n\"'<>[]{}$,", *at))
            at++;
        size_t length = (size_t)(at - login);
        if (at < end && *at == '@' && (memchr(login, ':', length) || length >= 16))
            return true;
    }
    return false;
}

/* Comment lines are skipped, because they often show how to write a password. */
static bool has_login_setting(const char *bytes, size_t size)
{
    for (const char *line = bytes, *end = bytes + size, *next; line < end; line = next + 1) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next : end;
        while (line < next && (*line == ' ' || *line == '\t'))
            line++;
        if (*line != '#' && *line != ';' && has_login_url(line, (size_t)(next - line)))
            return true;
    }
    return false;
}

/* Returns true if the file may be a tool's config, or a record of where a download came from. */
static bool may_be_settings(const struct exposed_file *file)
{
    const char *name = path_name(file->path);
    if (streq(name, "config") || streq(name, "FETCH_HEAD") || streq(name, "direct_url.json"))
        return true;
    return !in_package(file->path) && !has_extension(name, source_extensions) &&
           (!file->depth || has_extension(name, " conf cfg ini toml env properties "));
}

bool box_secrets_match_content(const struct exposed_file *file, const char *bytes, size_t size)
{
    /* Libraries such as OpenSSL contain keys for their self-tests. */
    if (is_library_code(file) || is_sample(file) || memchr(bytes, 0, size))
        return false;
    if (credential_content(bytes, size))
        return true;
    return file->kind != EXPOSED_MOUNT && !starts_with(bytes, "#!") && may_be_settings(file) &&
           has_login_setting(bytes, size);
}

bool box_secrets_is_program_part(const char *name)
{
    return has_extension(name, source_extensions) || has_extension(name, program_extensions) ||
           strstr(name, ".so.") || strstr(name, "activate") || streq(name, "env") ||
           streq(name, "m2.conf");
}

bool box_secrets_match_value(const char *value)
{
    static const char *const options[] = {
        "password=", "passwd=", "token=", "secret=", "key=", NULL};
    return has_login_url(value, strlen(value)) || has_any(value, options);
}

bool box_secrets_match_known(const struct list *secrets, const char *bytes, size_t size)
{
    for (size_t i = 0; i < secrets->count; i++)
        if (memmem(bytes, size, secrets->items[i], strlen(secrets->items[i])))
            return true;
    return false;
}
