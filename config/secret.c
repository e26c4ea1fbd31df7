/* Reads a secret from its source: an environment variable, a file or a command. */
#include "base/file.h"
#include "base/spawner.h"
#include "base/text.h"
#include "config/config.h"

#define MAX_SECRET_BYTES (64 * KIB)
#define ONLY_THE_SECRET "Its source must give the secret and nothing else."

static int run_command(const cJSON *command, const atomic_bool *cancelled, struct buf *value,
                       struct error *err)
{
    struct list argv = {0};
    struct spawn_io io = {.timeout_s = 60, .cancelled = cancelled};
    json_strings(command, &argv);
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .inherit_env = true}, &io, err);
    if (result < 0) {
        error_context(err, "the command %s failed", argv.items[0]);
        error_remedy(err, "Run it by hand; it must print the secret and exit with 0.");
    }
    buf_add(value, buf_text(&io.output), io.output.size);
    spawn_io_release(&io);
    list_release(&argv);
    return result;
}

static int fetch(const cJSON *secret, const atomic_bool *cancelled, struct buf *value,
                 struct error *err)
{
    const char *name = json_string(secret, "env", NULL), *file = json_string(secret, "file", NULL);
    if (file)
        return file_read(file, MAX_SECRET_BYTES, value, err);
    if (!name)
        return run_command(json_get(secret, "command"), cancelled, value, err);
    const char *text = getenv(name);
    if (!text || !*text)
        return error_set(err, ERR_USAGE, "Export it, or name another source in the config.",
                         "the variable %s is not set", name);
    buf_puts(value, text);
    return 0;
}

char *config_secret_text(const cJSON *secret, const atomic_bool *cancelled, struct error *err)
{
    struct buf value = {0};
    int result = fetch(secret, cancelled, &value, err);
    text_from_saved(&value);
    buf_trim(&value);
    buf_drop_front(&value, strspn(buf_text(&value), " \t\r\n"));
    if (result == 0 && !value.size)
        result = error_set(err, ERR_USAGE, ONLY_THE_SECRET, "the secret is empty");
    if (result == 0 && (value.size > MAX_SECRET_BYTES || strlen(value.data) < value.size))
        result =
            error_set(err, ERR_USAGE, ONLY_THE_SECRET, "the secret is not text of at most 64 KiB");
    if (result == 0)
        return buf_detach(&value);
    if (err->kind != ERR_CANCELLED)
        err->kind = ERR_USAGE;
    buf_release(&value);
    return NULL;
}

char *config_secret(const cJSON *secret, const atomic_bool *cancelled, struct error *err)
{
    char *value = config_secret_text(secret, cancelled, err);
    if (!value || !strpbrk(value, "\r\n"))
        return value;
    error_fill(err, ERR_USAGE, ONLY_THE_SECRET, "the secret has more than one line");
    free(value);
    return NULL;
}

const char *config_secret_variable(const cJSON *entry)
{
    return json_string(entry, "as", json_string(entry, "env", NULL));
}
