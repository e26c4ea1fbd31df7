/* AWS Signature Version 4, with credentials from the environment or in credential_process's JSON.
 *
 * CURLOPT_AWS_SIGV4 cannot do this. libcurl 7.88 signs the path as it is sent, where AWS wants it
 * encoded once more, so any model id with a colon and any ARN would be refused. */
#include <ctype.h>
#include <curl/curl.h>
#include <openssl/hmac.h>
#include <time.h>

#include "actors/model/auth.h"
#include "base/hash.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

static int copy_credential(struct credential *credential, const char *id, const char *secret,
                           const char *token, struct error *err)
{
    if (auth_copy_value(&credential->key_id, id, err) < 0 ||
        auth_copy_value(&credential->secret, secret, err) < 0)
        return -1;
    return token && *token ? auth_copy_value(&credential->session_token, token, err) : 0;
}

/* Returns a variable's value without surrounding whitespace, such as the carriage return that it
 * gets from a file with CRLF line endings. */
static char *variable(const char *name)
{
    struct buf value = {0};
    const char *text = getenv(name);
    buf_puts(&value, text ? text + strspn(text, " \t") : "");
    buf_trim(&value);
    return buf_detach(&value);
}

static int parse_environment(struct credential *credential, struct error *err)
{
    char *id = variable("AWS_ACCESS_KEY_ID"), *secret = variable("AWS_SECRET_ACCESS_KEY");
    char *token = variable("AWS_SESSION_TOKEN");
    int result = -1;
    if (*id && *secret)
        result = copy_credential(credential, id, secret, token, err);
    else
        error_fill(err, ERR_USAGE,
                   "Export it, or give a Bedrock API key as \"key\". For a profile, SSO or a role, "
                   "add \"aws_credentials\": {\"command\": [\"aws\", \"configure\", "
                   "\"export-credentials\"]}.",
                   "no AWS credentials: the variable %s is not set",
                   *id ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID");
    free(id);
    free(secret);
    free(token);
    return result;
}

static int parse(struct credential *credential, const char *text, struct error *err)
{
    if (!text)
        return parse_environment(credential, err);
    cJSON *root = json_parse_text(text);
    /* `aws sts assume-role` wraps the same fields. */
    const cJSON *fields = json_get(root, "Credentials") ? json_get(root, "Credentials") : root;
    const char *id = json_string(fields, "AccessKeyId", NULL);
    const char *secret = json_string(fields, "SecretAccessKey", NULL);
    int result = -1;
    if (id && secret)
        result =
            copy_credential(credential, id, secret, json_string(fields, "SessionToken", NULL), err);
    else
        error_fill(
            err, ERR_USAGE,
            "It must give JSON, as `aws configure export-credentials --format process` does.",
            "\"aws_credentials\" gave no \"%s\"", id ? "SecretAccessKey" : "AccessKeyId");
    credential->expires = parse_timestamp(json_string(fields, "Expiration", ""));
    cJSON_Delete(root);
    return result;
}

static char *url_part(CURLU *url, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    curl_url_get(url, which, &part, flags);
    char *copy = xstrdup(part ? part : "");
    curl_free(part);
    return copy;
}

static char *host_header(CURLU *url)
{
    char *host = url_part(url, CURLUPART_HOST, 0);
    char *port = url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    char *line = xformat("host:%s%s%s", host, *port ? ":" : "", port);
    free(host);
    free(port);
    return line;
}

/* Sorts by name alone, so that a name comes before any longer name that starts with it. */
static int compare_fields(const void *left, const void *right, void *separators)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    size_t a_size = strcspn(a, separators), b_size = strcspn(b, separators);
    int order = strncmp(a, b, MIN(a_size, b_size));
    if (order)
        return order;
    return a_size == b_size ? strcmp(a, b) : (int)a_size - (int)b_size;
}

static void sort_fields(struct list *fields, char *separators)
{
    if (fields->count)
        qsort_r(fields->items, fields->count, sizeof *fields->items, compare_fields, separators);
}

static void put_path_and_query(struct buf *out, CURLU *url)
{
    char *path = url_part(url, CURLUPART_PATH, 0), *query = url_part(url, CURLUPART_QUERY, 0);
    struct list segments = {0}, fields = {0};
    list_split(&segments, path, '/');
    for (size_t i = 0; i < segments.count; i++) {
        buf_putc(out, '/');
        url_escape(out, segments.items[i], "");
    }
    buf_putc(out, '\n');
    list_split(&fields, query, '&');
    sort_fields(&fields, "=");
    for (size_t i = 0; i < fields.count; i++)
        buf_printf(out, "%s%s%s", i ? "&" : "", fields.items[i],
                   strchr(fields.items[i], '=') ? "" : "=");
    buf_putc(out, '\n');
    list_release(&segments);
    list_release(&fields);
    free(path);
    free(query);
}

/* Returns "name:value", with the name in lower case and each run of whitespace in the value
 * replaced by one space. */
static char *canonical_header(const char *line)
{
    struct buf out = {0};
    for (; *line != ':'; line++)
        buf_putc(&out, tolower((unsigned char)*line));
    buf_putc(&out, *line++);
    for (line += strspn(line, " \t"); *line; line += strspn(line, " \t")) {
        size_t word = strcspn(line, " \t");
        buf_add(&out, line, word);
        buf_putc(&out, ' ');
        line += word;
    }
    buf_trim(&out);
    return buf_detach(&out);
}

static void put_headers(struct buf *out, struct buf *names, CURLU *url, const struct list *given)
{
    struct list lines = {0};
    bool has_host = false;
    for (size_t i = 0; i < given->count; i++) {
        char *line = canonical_header(given->items[i]);
        has_host |= starts_with(line, "host:");
        /* libcurl does not send a header with no value, and a proxy may drop "Connection". */
        if (strchr(line, ':')[1] && !starts_with(line, "connection:"))
            list_add(&lines, line);
        free(line);
    }
    if (!has_host)
        list_take(&lines, host_header(url));
    sort_fields(&lines, ":");
    for (size_t i = 0; i < lines.count; i++) {
        buf_printf(out, "%s\n", lines.items[i]);
        buf_printf(names, "%s%.*s", i ? ";" : "", (int)strcspn(lines.items[i], ":"),
                   lines.items[i]);
    }
    buf_printf(out, "\n%s\n", buf_text(names));
    list_release(&lines);
}

static struct hash hash_body(const struct request *request)
{
    char piece[16 * KIB];
    struct hash hash;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL))
        abort();
    for (size_t at = 0, size; (size = request_read(request, at, piece, sizeof piece)); at += size)
        EVP_DigestUpdate(context, piece, size);
    EVP_DigestFinal_ex(context, hash.bytes, NULL);
    EVP_MD_CTX_free(context);
    return hash;
}

/* Hashes the canonical request, and adds the names of the signed headers to `names`. */
static struct hash hash_request(const struct outgoing *outgoing, const struct hash *body,
                                struct buf *names)
{
    struct buf text = {0};
    CURLU *url = curl_url();
    curl_url_set(url, CURLUPART_URL, outgoing->url, 0);
    buf_puts(&text, "POST\n");
    put_path_and_query(&text, url);
    put_headers(&text, names, url, &outgoing->headers);
    buf_puts(&text, hash_hex(body).text);
    struct hash hash = hash_of(text.data, text.size);
    curl_url_cleanup(url);
    buf_release(&text);
    return hash;
}

static struct hash hmac(const void *key, size_t key_size, const char *text, size_t size)
{
    struct hash mac;
    if (!HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, size, mac.bytes, NULL))
        abort();
    return mac;
}

/* The signing key is a chain of HMACs over the parts of the scope. */
static struct hash sign(const char *secret, const char *scope, const char *text)
{
    char *first = xformat("AWS4%s", secret);
    struct hash key = hmac(first, strlen(first), scope, strcspn(scope, "/"));
    for (const char *slash = strchr(scope, '/'); slash; slash = strchr(slash + 1, '/'))
        key = hmac(key.bytes, sizeof key.bytes, slash + 1, strcspn(slash + 1, "/"));
    free(first);
    return hmac(key.bytes, sizeof key.bytes, text, strlen(text));
}

static void apply(const struct credential *credential, struct outgoing *outgoing)
{
    char stamp[32];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    list_take(&outgoing->headers, xformat("X-Amz-Date: %s", stamp));
    struct hash body = hash_body(outgoing->request);
    list_take(&outgoing->headers, xformat("X-Amz-Content-SHA256: %s", hash_hex(&body).text));
    if (credential->session_token)
        list_take(&outgoing->headers,
                  xformat("X-Amz-Security-Token: %s", credential->session_token));
    struct buf names = {0};
    struct hash request = hash_request(outgoing, &body, &names);
    char *scope = xformat("%.8s/%s/%s/aws4_request", stamp, outgoing->model->region,
                          outgoing->model->platform->aws_service);
    char *text = xformat(ALGORITHM "\n%s\n%s\n%s", stamp, scope, hash_hex(&request).text);
    struct hash signature = sign(credential->secret, scope, text);
    list_take(&outgoing->headers,
              xformat("Authorization: " ALGORITHM
                      " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                      credential->key_id, scope, buf_text(&names), hash_hex(&signature).text));
    buf_release(&names);
    free(scope);
    free(text);
}

const struct auth sigv4_auth = {.setting = "aws_credentials", .parse = parse, .apply = apply};
