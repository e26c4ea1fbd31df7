/* Reads git's settings by running `git config`. */
#include "overlay/git/run.h"

cJSON *git_config_read(const struct git *git, const char *blob, struct error *err)
{
    struct buf listing = {0};
    char *option = blob ? xformat("--blob=%s", blob) : NULL;
    int result =
        git_run(git, &listing, err, "config", "--list", "--show-scope", "-z", option, NULL);
    if (result == 0 && listing.size > MIB)
        result = error_set(err, ERR_FAILED, NULL, "it has more than 1 MiB of settings");
    cJSON *config = result == 0 ? cJSON_CreateObject() : NULL;
    /* Each setting is "SCOPE\0KEY\nVALUE\0". A key without a value means true. */
    for (size_t at = 0, field = 0; config && at < listing.size; field++) {
        char *value = listing.data + at;
        at += strlen(value) + 1;
        const char *key = strsep(&value, "\n");
        if (field % 2)
            json_set_string(config, key, value ? value : "true");
    }
    free(option);
    buf_release(&listing);
    return config;
}

static const char *url_of_remote(const cJSON *config, const char *name, size_t size)
{
    char *key = xformat("remote.%.*s.url", (int)size, name);
    const char *url = json_string(config, key, "");
    free(key);
    return url;
}

const char *git_promisor_url(const cJSON *config)
{
    const cJSON *setting;
    cJSON_ArrayForEach(setting, config) {
        const char *key = setting->string, *value = setting->valuestring;
        size_t affix_size = strlen("remote..promisor");
        if (streq(key, "extensions.partialclone"))
            return url_of_remote(config, value, strlen(value));
        if (strlen(key) > affix_size && starts_with(key, "remote.") &&
            ends_with(key, ".promisor") && streq(value, "true"))
            return url_of_remote(config, key + strlen("remote."), strlen(key) - affix_size);
    }
    return NULL;
}
