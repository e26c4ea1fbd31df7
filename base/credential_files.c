#include "base/credential_files.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/path.h"

#define MIN_KEY_RUN 32     /* base64 characters in a row that count as a key's body */
#define MAX_KEY_HEADER 400 /* bytes of headers between a key's marker and its body */

/* clang-format off */
static const char *const folders[] = {
    ".ssh", ".aws", ".gnupg", ".envs", ".secrets", ".credentials", ".password-store", ".oci",
    ".config/gcloud", ".config/op", ".config/sops", ".local/share/keyrings", NULL};

/* Each is a file's name, or the last components of its path. */
static const char *const names[] = {
    ".netrc", "_netrc", ".authinfo", ".git-credentials", ".gitcookies", "git/credentials",
    ".npmrc", "npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmrc", ".pypirc", "pip.conf", "pip.ini",
    ".condarc", "pypoetry/auth.toml", "nuget.config", ".cargo/credentials", "credentials.toml",
    ".gem/credentials", "gem/credentials", ".m2/settings.xml", "settings-security.xml",
    ".gradle/gradle.properties", "key.properties", "keystore.properties", ".composer/auth.json",
    "composer/auth.json", ".pgpass", "pgpass.conf", ".pg_service.conf", ".my.cnf", ".mylogin.cnf",
    ".kube/config", "kubeconfig", "kubeconfig.yaml", "kubeconfig.yml", ".docker/config.json",
    ".dockercfg", ".dockerconfigjson", "containers/auth.json", "gh/hosts.yml", ".config/hub",
    "glab-cli/config.yml", ".s3cfg", ".boto", "rclone.conf", ".passwd-s3fs", ".databrickscfg",
    ".azure/accesstokens.json", ".azure/msal_token_cache.json", "local.settings.json",
    ".azure/service_principal_entries.json", ".terraformrc", "terraform.rc",
    "credentials.tfrc.json", ".vault-token", ".vault_pass", ".vault_pass.txt", ".vault-password",
    ".htpasswd", ".sentryclirc", ".flaskenv", ".dev.vars", ".secret", ".secrets", ".secrets.toml",
    "secrets.json", "secrets.yml", "secrets.yaml", "secrets.toml", ".credentials",
    ".credentials.json", "credentials.json", "credentials.yml", "credentials.yaml",
    "credentials.csv", "application_default_credentials.json", "kaggle.json", "huggingface/token",
    ".huggingface/token", ".codex/auth.json", ".bash_history", ".zsh_history", ".psql_history",
    ".mysql_history", ".bundle/config", "token.json", "env.local", NULL};

static const char *const suffixes[] = {
    ".env", ".envrc", ".tfvars", ".tfvars.json", ".tfstate", ".p12", ".pfx", ".p8", ".pk8", ".jks",
    ".jceks", ".keystore", ".ppk", ".kdbx", ".keytab", ".ovpn", ".kubeconfig", ".secret",
    ".publishsettings", NULL};

static const char *const patterns[] = {
    "*service[-_]account*.json", "*serviceaccount*.json", "client_secret*.json",
    "*firebase-adminsdk*.json", "*.env.json", "secrets.*.json", "secrets.*.yml", "secrets.*.yaml",
    "*accesskeys.csv", ".netrc.*", ".npmrc.*", NULL};

static const char *const ssh_keys[] = {
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_xmss", NULL};

static const char *const backup_suffixes[] = {
    "~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".saved", ".swp", ".swo", ".tmp",
    ".copy", " copy", ".prev", ".local", "-bak", "_bak", "-backup", "_backup", "-old", "_old", NULL};

static const char *const example_words[] = {
    "example", "examples", "sample", "samples", "template", "tmpl", "tpl", "dist", NULL};

/* The files at the top of a virtualenv, which is sometimes called .env. */
static const char *const virtualenv_files[] = {
    "pyvenv.cfg", "lib64", ".gitignore", "cachedir.tag", ".lock", NULL};
/* clang-format on */

/* Returns where `suffix` starts if the first `size` bytes of `text` end with it, or else NULL. */
static const char *find_suffix(const char *text, size_t size, const char *suffix)
{
    size_t length = strlen(suffix);
    if (length > size || text[size - 1] != suffix[length - 1])
        return NULL;
    return memcmp(text + size - length, suffix, length) ? NULL : text + size - length;
}

/* Whether the text ends in one of `words`, which must start the text or follow a separator. */
static bool ends_in_word(const char *text, size_t size, const char *const *words,
                         const char *separators)
{
    for (; *words; words++) {
        const char *at = find_suffix(text, size, *words);
        if (at && (at == text || strchr(separators, at[-1])))
            return true;
    }
    return false;
}

static bool is_in_credential_folder(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (ends_in_word(path, (size_t)(slash - path), folders, "/"))
            return true;
    return false;
}

/* Matches ".env.example" and "example.env", but not ".env.example.com". */
static bool is_example(const char *name)
{
    const char *dot = strrchr(name, '.');
    if (ends_in_word(name, strlen(name), example_words, ".-_"))
        return true;
    return dot && !starts_with(name, ".env") &&
           ends_in_word(name, (size_t)(dot - name), example_words, ".-_");
}

/* A .pem file is often just a certificate, so its name counts only if it suggests a key. */
static bool is_private_key_name(const char *name, size_t size)
{
    if (find_suffix(name, size, ".pub") || strstr(name, "public") || strstr(name, "pubkey"))
        return false;
    if (find_suffix(name, size, ".key"))
        return !find_suffix(name, size, "pub.key");
    if (find_suffix(name, size, ".pem") || find_suffix(name, size, ".der"))
        return strstr(name, "key") || strstr(name, "priv") || starts_with(name, "id_");
    if (starts_with(name, "ssh_host_") && find_suffix(name, size, "_key"))
        return true;
    for (const char *const *key = ssh_keys; *key; key++)
        if (starts_with(name, *key) && !strchr(name, '.'))
            return true;
    return false;
}

/* A folder called .env is either a virtualenv or a set of environment files. */
static bool is_in_env_folder(const char *path, const char *name)
{
    static const char *const env[] = {".env/", NULL};
    return ends_in_word(path, (size_t)(name - path), env, "/") &&
           !ends_in_word(name, strlen(name), virtualenv_files, "");
}

static bool has_credential_name(const char *path, const char *name)
{
    size_t size = strlen(name);
    if (find_suffix(name, size, ".d.ts") ||
        (starts_with(path, ".github/workflows/") && *name != '.'))
        return false;
    if (starts_with(name, ".env") || starts_with(name, ".dev.vars.") || streq(path, "auth.json") ||
        ends_in_word(path, strlen(path), names, "/") || is_private_key_name(name, size) ||
        is_in_env_folder(path, name))
        return true;
    for (const char *const *suffix = suffixes; *suffix; suffix++)
        if (find_suffix(name, size, *suffix))
            return true;
    for (const char *const *pattern = patterns; *pattern; pattern++)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return false;
}

/* Removes one backup suffix, such as "~", ".bak" or ".20240101". Returns false if there is none. */
static bool strip_backup_suffix(char *name)
{
    size_t size = strlen(name), digits = size;
    for (const char *const *suffix = backup_suffixes; *suffix; suffix++) {
        const char *at = find_suffix(name, size, *suffix);
        if (!at || at == name)
            continue;
        name[at - name] = '\0';
        if (**suffix == '#' && *name == '#') /* Emacs saves "x" as "#x#" */
            memmove(name, name + 1, strlen(name));
        return true;
    }
    while (digits && isdigit((unsigned char)name[digits - 1]))
        digits--;
    if (digits == size || digits < 2 || !strchr(".-_ ", name[digits - 1]))
        return false;
    name[digits - 1] = '\0';
    return true;
}

bool credential_path(const char *path)
{
    char *folded = path_fold_case(xstrdup(path));
    char *name = folded + (path_name(folded) - folded);
    bool found = is_in_credential_folder(folded), is_public = false;
    bool is_personal = ends_with(name, ".local"); /* a copy of an example, with real values */
    if (!found) {
        do {
            found |= has_credential_name(folded, name);
            is_public |= found && is_example(name);
        } while (strip_backup_suffix(name));
    }
    free(folded);
    return found && (is_personal || !is_public);
}

bool credential_folder(const char *path)
{
    char *folded = path_fold_case(xformat("%s/", path));
    bool found = is_in_credential_folder(folded);
    free(folded);
    return found;
}

/* Whether a key's body follows. Line ends may be escaped or quoted, as in JSON, YAML or code. */
static bool has_key_body(const char *at, const char *end)
{
    size_t run = 0;
    bool has_digit = false;
    for (size_t i = 0; at + i < end && i < MAX_KEY_HEADER + MIN_KEY_RUN; i++) {
        if (end - (at + i) >= 8 && !memcmp(at + i, "-----END", 8))
            return false;
        if (!isalnum((unsigned char)at[i]) && at[i] != '+' && at[i] != '/') {
            run = 0;
            has_digit = false;
            continue;
        }
        /* Requiring a digit rules out long identifiers in code. "AAAA" counts as one too, since the
         * length fields in a key encode to it. */
        has_digit |= isdigit((unsigned char)at[i]) || (run >= 3 && !memcmp(at + i - 3, "AAAA", 4));
        if (++run >= MIN_KEY_RUN && has_digit)
            return true;
    }
    return false;
}

static bool has_key_after(const char *bytes, size_t size, const char *marker)
{
    const char *end = bytes + size;
    size_t length = strlen(marker);
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), marker, length));) {
        at += length;
        if (has_key_body(at, end))
            return true;
    }
    return false;
}

static bool has_pem_key(const char *bytes, size_t size)
{
    static const char begin[] = "BEGIN ", key[] = "PRIVATE KEY";
    const char *end = bytes + size;
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), key, strlen(key))); at++) {
        const char *label = at - MIN((size_t)(at - bytes), 32);
        const char *start = memmem(label, (size_t)(at - label), begin, strlen(begin));
        if (!start || start == bytes || !strchr("- ", start[-1]))
            continue;
        /* A file that is nothing but the key counts whatever its body is. */
        if ((start - bytes <= 8 && !memchr(bytes, '"', (size_t)(start - bytes)) &&
             !memchr(bytes, '\'', (size_t)(start - bytes)) &&
             memmem(at, (size_t)(end - at), "-----END", 8)) ||
            has_key_body(at + strlen(key), end))
            return true;
    }
    return false;
}

/* Whether the bytes look like a small JSON object and contain both strings. */
static bool is_json_with(const char *bytes, size_t size, const char *one, const char *other)
{
    return size < 16384 && memchr(bytes, '{', MIN(size, 8)) &&
           memmem(bytes, size, one, strlen(one)) && memmem(bytes, size, other, strlen(other));
}

bool credential_content(const char *bytes, size_t size)
{
    if (!size)
        return false;
    return has_pem_key(bytes, size) || has_key_after(bytes, size, "AGE-SECRET-KEY-") ||
           memmem(bytes, MIN(size, 24), "PuTTY-User-Key-File-", 20) ||
           is_json_with(bytes, size, "\"service_account\"", "\"private_key\"") ||
           is_json_with(bytes, size, "\"authorized_user\"", "\"refresh_token\"") ||
           is_json_with(bytes, size, "\"http-basic\"", "\"password\"") ||
           is_json_with(bytes, size, "\"github-oauth\"", "\"github.com\"");
}
