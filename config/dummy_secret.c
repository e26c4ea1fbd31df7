#include "config/dummy_secret.h"

#include <fnmatch.h>
#include <strings.h>

#include "config/url_host.h"

#define MAX_PLAIN_KEY 20
#define MAX_DUMMY 64

static const char *const dummy_words[] = {
    "abc",    "any",       "anything",    "api",      "changeme", "cpp",    "default", "dummy",
    "empty",  "example",   "fake",        "here",     "ignored",  "key",    "llama",   "lm",
    "local",  "localhost", "my",          "needed",   "no",       "none",   "not",     "null",
    "ollama", "password",  "placeholder", "required", "sk",       "studio", "test",    "token",
    "unused", "used",      "vllm",        "whatever", "x",        "your"};

static bool is_only_dummy_words(const char *rest)
{
    rest += strspn(rest, "-_. ");
    if (!*rest || starts_with("1234567890", rest) || !rest[strspn(rest, (char[]){*rest, '\0'})])
        return true;
    for (size_t i = 0; i < COUNT(dummy_words); i++) {
        size_t size = strlen(dummy_words[i]);
        if (!strncasecmp(rest, dummy_words[i], size) && is_only_dummy_words(rest + size))
            return true;
    }
    return false;
}

bool secret_is_dummy(const char *value)
{
    return streq(value, "postgres") || streq(value, "password") || streq(value, "changeme");
}

static bool is_local_host(const char *host)
{
    static const char *const patterns[] = {"127.*[0-9]",        "10.*[0-9]",     "192.168.*[0-9]",
                                           "172.1[6-9].*[0-9]", "172.2?.*[0-9]", "172.3[01].*[0-9]",
                                           "*.local",           "*.localhost",   "*.internal"};
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (fnmatch(patterns[i], host, 0) == 0)
            return true;
    return streq(host, "::1") || !strpbrk(host, ".:");
}

/* A generated key has digits or mixed case, and a passphrase is longer than this allows. */
static bool is_plain_words(const char *value)
{
    const char *lower = "abcdefghijklmnopqrstuvwxyz-_", *upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    return strlen(value) <= MAX_PLAIN_KEY &&
           (!value[strspn(value, lower)] || !value[strspn(value, upper)]);
}

bool secret_is_dummy_key(const cJSON *model, const char *value)
{
    struct url_host target;
    return (strlen(value) <= MAX_DUMMY && is_only_dummy_words(value)) ||
           (is_plain_words(value) && url_host_parse(&target, json_string(model, "url", "")) &&
            is_local_host(target.host));
}
