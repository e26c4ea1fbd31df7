#include "actors/broker/ca.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "config/hosts.h"

#define AUTHORITY_FILE "broker-ca.pem"
#define DAY_S (24L * 3600)
/* Certificates are backdated because a VM's clock may be behind. */
#define BACKDATED_DAYS 30

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A process has only one state folder, so these are set once. */
static X509 *ca_certificate;
static EVP_PKEY *ca_key, *leaf_key;
static SSL_CTX *server_context;
static struct map client_contexts; /* by the PEM of the extra CAs that each trusts */

static int fail(struct error *err, const char *what)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return error_set(err, ERR_FAILED, NULL, "cannot %s: %s", what,
                     reason ? reason : "OpenSSL failed");
}

static bool add_extension(X509 *certificate, X509 *issuer, int kind, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool fill_certificate(X509 *certificate, const char *name, EVP_PKEY *key, long days)
{
    uint64_t serial;
    return RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -BACKDATED_DAYS * DAY_S) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), days * DAY_S) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                                      (const uint8_t *)name, -1, -1, 0) &&
           X509_set_pubkey(certificate, key) &&
           add_extension(certificate, certificate, NID_subject_key_identifier, "hash");
}

static bool sign(X509 *certificate, X509 *issuer, EVP_PKEY *key)
{
    return X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           add_extension(certificate, issuer, NID_authority_key_identifier, "keyid:always") &&
           X509_sign(certificate, key, EVP_sha256());
}

/* Appends a memory BIO's contents to `out`, and frees the BIO. */
static void drain_bio(BIO *memory, struct buf *out)
{
    char *bytes = NULL;
    long size = BIO_get_mem_data(memory, &bytes);
    if (size > 0)
        buf_add(out, bytes, (size_t)size);
    BIO_free(memory);
}

static int create_ca(const char *path, struct error *err)
{
    struct buf pem = {0};
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    BIO *memory = BIO_new(BIO_s_mem());
    bool made = key && fill_certificate(certificate, "reins broker authority", key, 20L * 365) &&
                add_extension(certificate, certificate, NID_basic_constraints,
                              "critical,CA:TRUE,pathlen:0") &&
                add_extension(certificate, certificate, NID_key_usage, "critical,keyCertSign") &&
                sign(certificate, certificate, key) && PEM_write_bio_X509(memory, certificate) &&
                PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL);
    drain_bio(memory, &pem);
    int result = made ? file_replace(path, 0600, pem.data, pem.size, err)
                      : fail(err, "make the broker's authority");
    X509_free(certificate);
    EVP_PKEY_free(key);
    buf_release(&pem);
    return result;
}

/* A lock file makes sure that only one of several processes creates the CA. */
static int create_if_missing(const char *path, struct error *err)
{
    if (access(path, F_OK) == 0)
        return 0;
    char *lock_path = xformat("%s.lock", path);
    int lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int result = 0;
    if (lock_fd < 0 || flock(lock_fd, LOCK_EX) < 0)
        result = error_errno(err, "cannot lock %s", lock_path);
    else if (access(path, F_OK) < 0)
        result = create_ca(path, err);
    close_fd(&lock_fd);
    free(lock_path);
    return result;
}

static int read_ca(const char *path, struct error *err)
{
    BIO *file = BIO_new_file(path, "re");
    X509 *certificate = file ? PEM_read_bio_X509(file, NULL, NULL, NULL) : NULL;
    ca_key = certificate ? PEM_read_bio_PrivateKey(file, NULL, NULL, "") : NULL;
    BIO_free(file);
    if (ca_key) {
        ca_certificate = certificate;
        return 0;
    }
    X509_free(certificate);
    return error_set(err, ERR_FAILED, "Remove it, and a new one is made.",
                     "cannot read the broker's authority in %s", path);
}

static int load_ca(const char *state, struct error *err)
{
    char *path = path_join(state, AUTHORITY_FILE);
    pthread_mutex_lock(&lock);
    int result = ca_certificate ? 0 : create_if_missing(path, err);
    if (!ca_certificate && result == 0)
        result = read_ca(path, err);
    pthread_mutex_unlock(&lock);
    free(path);
    return result;
}

static void add_pem(struct buf *pem, const X509 *certificate)
{
    BIO *memory = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(memory, certificate);
    drain_bio(memory, pem);
}

int ca_add_own(const char *state, struct buf *pem, struct error *err)
{
    if (load_ca(state, err) < 0)
        return -1;
    add_pem(pem, ca_certificate);
    return 0;
}

int ca_add_file(const char *path, struct buf *pem, struct error *err)
{
    size_t before = pem->size;
    BIO *file = BIO_new_file(path, "re");
    const char *problem = file ? "it holds no certificate" : strerror(errno);
    for (X509 *certificate; file && (certificate = PEM_read_bio_X509(file, NULL, NULL, ""));) {
        add_pem(pem, certificate);
        X509_free(certificate);
    }
    BIO_free(file);
    ERR_clear_error();
    if (pem->size > before)
        return 0;
    return error_set(err, ERR_FAILED, "Give \"ca\" a file of PEM certificates.",
                     "cannot use %s: %s", path, problem);
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

SSL *ca_server_session(const char *state, const char *host, struct error *err)
{
    if (load_ca(state, err) < 0)
        return NULL;
    pthread_mutex_lock(&lock);
    if (!leaf_key)
        leaf_key = EVP_EC_gen("P-256");
    if (!server_context)
        server_context = new_context(TLS_server_method());
    SSL *tls = leaf_key && server_context ? SSL_new(server_context) : NULL;
    X509 *leaf = X509_new();
    char *name = xformat("%s:%s", host_is_address(host) ? "IP" : "DNS", host);
    bool made = tls && fill_certificate(leaf, "reins broker", leaf_key, 30) &&
                add_extension(leaf, ca_certificate, NID_subject_alt_name, name) &&
                add_extension(leaf, ca_certificate, NID_ext_key_usage, "serverAuth") &&
                sign(leaf, ca_certificate, ca_key) && SSL_use_certificate(tls, leaf) &&
                SSL_use_PrivateKey(tls, leaf_key);
    pthread_mutex_unlock(&lock);
    X509_free(leaf);
    free(name);
    if (made) {
        SSL_set_accept_state(tls);
        return tls;
    }
    SSL_free(tls);
    fail(err, "make a certificate");
    return NULL;
}

/* Contexts are cached, because loading the system's CAs is slow. */
static SSL_CTX *context_trusting(const char *ca, const char *pem)
{
    pthread_mutex_lock(&lock);
    SSL_CTX *context = map_get(&client_contexts, pem);
    bool is_cached = context != NULL;
    if (!is_cached)
        context = new_context(TLS_client_method());
    if (context && !is_cached) {
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set_default_verify_paths(context);
        if (ca)
            SSL_CTX_load_verify_file(context, ca);
        map_put(&client_contexts, pem, context);
    }
    pthread_mutex_unlock(&lock);
    return context;
}

SSL *ca_client_session(const char *ca, const char *host, struct error *err)
{
    struct buf pem = {0};
    if (ca && ca_add_file(ca, &pem, err) < 0)
        return NULL;
    SSL_CTX *context = context_trusting(ca, buf_text(&pem));
    SSL *tls = context ? SSL_new(context) : NULL;
    buf_release(&pem);
    if (tls &&
        (host_is_address(host) ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host)
                               : SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host))) {
        SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        SSL_set_connect_state(tls);
        return tls;
    }
    SSL_free(tls);
    fail(err, "start TLS");
    return NULL;
}
