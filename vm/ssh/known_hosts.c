#include "vm/ssh/known_hosts.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <openssl/hmac.h>

#include "base/file.h"
#include "base/hash.h"

static char *listed_name(const struct known_host *known)
{
    return streq(known->port, "22") ? xstrdup(known->host)
                                    : xformat("[%s]:%s", known->host, known->port);
}

/* A hashed name is |1|salt|HMAC-SHA1, where both parts are 20 bytes in base64. */
static bool hashed_matches(const char *field, const char *name)
{
    uint8_t salt[24], digest[20];
    struct buf expected = {0};
    if (strlen(field) != 60 || EVP_DecodeBlock(salt, (const uint8_t *)field + 3, 28) < 20)
        return false;
    HMAC(EVP_sha1(), salt, 20, (const uint8_t *)name, strlen(name), digest, NULL);
    base64_encode(&expected, digest, sizeof digest);
    bool matches = streq(expected.data, field + 32);
    buf_release(&expected);
    return matches;
}

static bool names_match(const char *field, const char *name)
{
    if (starts_with(field, "|1|"))
        return hashed_matches(field, name);
    struct list patterns = {0};
    bool matches = false, refused = false;
    list_split(&patterns, field, ',');
    for (size_t i = 0; i < patterns.count; i++) {
        bool negated = *patterns.items[i] == '!';
        struct buf pattern = {0};
        for (const char *at = patterns.items[i] + negated; *at; at++)
            buf_printf(&pattern, *at == '[' ? "\\%c" : "%c", *at);
        if (fnmatch(buf_text(&pattern), name, FNM_CASEFOLD) == 0) {
            refused |= negated;
            matches |= !negated;
        }
        buf_release(&pattern);
    }
    list_release(&patterns);
    return matches && !refused;
}

static void read_line(struct known_host *known, char *line, const char *name)
{
    char *fields[4] = {0}, *rest = NULL;
    for (size_t i = 0; i < COUNT(fields); i++)
        fields[i] = strtok_r(i ? NULL : line, " \t\r", &rest);
    if (fields[3] && streq(fields[0], "@revoked")) {
        list_add(&known->revoked, fields[3]);
    } else if (fields[2] && !strchr("#@", *fields[0]) && names_match(fields[0], name)) {
        list_add_once(&known->types, fields[1]);
        list_add(&known->keys, fields[2]);
    }
}

void known_hosts_load(struct known_host *known, const char *file)
{
    struct buf text = {0};
    struct list lines = {0};
    bool was_known = known->keys.count;
    char *name = listed_name(known);
    file_read_at(AT_FDCWD, file, 0, 64 * MIB, &text);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; i < lines.count; i++)
        read_line(known, lines.items[i], name);
    if (!was_known && known->keys.count)
        known->file = file;
    free(name);
    list_release(&lines);
    buf_release(&text);
}

static void set_remedy(const struct known_host *known, struct error *err)
{
    struct buf command = {0};
    char *name = listed_name(known);
    if (known->keys.count) {
        buf_puts(&command, "ssh-keygen -R ");
        buf_shell_word(&command, name);
        buf_puts(&command, " -f ");
        buf_shell_word(&command, known->file);
        buf_puts(&command, " && ");
    }
    if (known->is_indirect) {
        buf_puts(&command, "echo ");
        buf_shell_word(&command, name);
        buf_puts(&command, " TYPE KEY");
    } else {
        buf_printf(&command, "ssh-keyscan -p %s ", known->port);
        buf_shell_word(&command, known->host);
    }
    buf_puts(&command, " >> ");
    buf_shell_word(&command, known->file);
    error_remedy(err, "%s, run: %s",
                 known->is_indirect ? "With the line of the host's /etc/ssh/ssh_host_*_key.pub"
                                    : "If that is the host's true key",
                 command.data);
    buf_release(&command);
    free(name);
}

int known_hosts_check(const struct known_host *known, const char *key, size_t size,
                      struct error *err)
{
    struct buf offered = {0}, fingerprint = {0};
    struct hash hash = hash_of(key, size);
    base64_encode(&offered, key, size);
    base64_encode(&fingerprint, hash.bytes, sizeof hash.bytes);
    bool revoked = list_has(&known->revoked, offered.data);
    bool trusted = !revoked && list_has(&known->keys, offered.data);
    const char *problem = known->keys.count ? "has changed from the one in" : "is unknown to";
    if (revoked)
        problem = "is revoked in";
    if (!trusted)
        error_fill(err, ERR_FAILED, "Give the host a new key.", "its host key SHA256:%.43s %s %s",
                   fingerprint.data, problem, known->file);
    if (!trusted && !revoked)
        set_remedy(known, err);
    buf_release(&offered);
    buf_release(&fingerprint);
    return trusted ? 0 : -1;
}

void known_hosts_release(struct known_host *known)
{
    list_release(&known->types);
    list_release(&known->keys);
    list_release(&known->revoked);
}
