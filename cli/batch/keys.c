#include "cli/batch/keys.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

static const char swe_bench_keys[] =
    " patch test_patch hints_text created_at version FAIL_TO_PASS PASS_TO_PASS"
    " environment_setup_commit difficulty image_assets eval_script log_parser eval_type ";

/* "check_cmd" and "checkCommand" start with the word "check", but "checksum" does not. */
static bool starts_with_word(const char *key, const char *word)
{
    return !strncasecmp(key, word, strlen(word)) && !islower((uint8_t)key[strlen(word)]);
}

static bool resembles(const char *key, const char *known)
{
    return text_distance(key, strlen(key), known, strlen(known)) <= 1 ||
           (streq(known, "check") && starts_with_word(key, known));
}

/* Returns the known key that `key` is probably a misspelling of, or NULL. "id" and "task" are left
 * out, because a line that lacks them is refused anyway. */
static const char *find_meant(const char *key, const cJSON *line, const cJSON *known)
{
    const cJSON *property;
    cJSON_ArrayForEach(property, known) {
        const char *name = property->string;
        if (!streq(name, "id") && !streq(name, "task") && !*json_string(line, name, "") &&
            !cJSON_IsObject(json_get(line, name)) && resembles(key, name))
            return name;
    }
    return NULL;
}

int batch_keys_check(const cJSON *line, const cJSON *known, struct list *ignored, struct error *err)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, line) {
        if (json_get(known, member->string))
            continue;
        const char *meant = find_meant(member->string, line, known);
        if (meant) {
            error_fill(err, ERR_USAGE, NULL, "the key \"%.100s\" is unknown", member->string);
            error_remedy(err, "Did you mean \"%s\"? If not, remove or rename the key.", meant);
            return -1;
        }
        char *word = xformat(" %s ", member->string);
        if (!strstr(swe_bench_keys, word))
            list_add_once(ignored, member->string);
        free(word);
    }
    return 0;
}
