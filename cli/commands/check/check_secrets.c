#include "cli/commands/check/checker.h"
#include "config/secret_cache.h"
#include "store/sealed.h"

void check_secrets(const struct checker *checker)
{
    const cJSON *secret;
    cJSON_ArrayForEach(secret, json_get(checker->config->root, "secrets")) {
        struct error err;
        char *value = secrets_fetch(secret, checker->cancelled, &err);
        checker_report(checker, "secret", secret->string, "it can be read", value ? 0 : -1, &err);
        free(value);
    }
}

void check_encryption_key(const struct checker *checker)
{
    struct error err;
    int is_used = sealed_check_key(checker->store, &err);
    if (is_used || json_get(checker->config->root, "encryption_key"))
        checker_report(checker, "secret", "encryption_key",
                       is_used ? "it is the key of the stored secrets" : "it can be read", is_used,
                       &err);
}
