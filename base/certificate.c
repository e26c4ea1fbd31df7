#include "base/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

static BIO *open_text(const struct buf *pem)
{
    return BIO_new_mem_buf(buf_text(pem), (int)pem->size);
}

/* An error left in the thread's queue would be blamed on its next TLS call. */
static void close_text(BIO *text)
{
    BIO_free(text);
    ERR_clear_error();
}

static X509 *read_first(const struct buf *pem)
{
    BIO *text = open_text(pem);
    X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
    close_text(text);
    return certificate;
}

static double seconds_of(const ASN1_TIME *time)
{
    struct tm parts;
    return ASN1_TIME_to_tm(time, &parts) ? (double)timegm(&parts) : 0;
}

bool certificate_validity(const struct buf *pem, struct validity *validity)
{
    X509 *certificate = read_first(pem);
    if (!certificate)
        return false;
    *validity = (struct validity){seconds_of(X509_get0_notBefore(certificate)),
                                  seconds_of(X509_get0_notAfter(certificate))};
    X509_free(certificate);
    return true;
}

bool certificate_has_host(const struct buf *pem, const char *host)
{
    X509 *certificate = read_first(pem);
    bool has_it = certificate && (X509_check_ip_asc(certificate, host, 0) == 1 ||
                                  X509_check_host(certificate, host, 0, 0, NULL) == 1);
    X509_free(certificate);
    ERR_clear_error();
    return has_it;
}

int certificate_check_key(const struct buf *pem, const struct buf *key, struct error *err)
{
    X509 *certificate = read_first(pem);
    BIO *text = open_text(key);
    /* Without a passphrase to try, OpenSSL would ask for one on the terminal. */
    EVP_PKEY *private_key = PEM_read_bio_PrivateKey(text, NULL, NULL, "");
    int result = 0;
    if (!private_key)
        result = error_set(err, ERR_USAGE, "Give a PEM file whose key has no passphrase.",
                           "the key cannot be read");
    else if (!certificate || X509_check_private_key(certificate, private_key) != 1)
        result = error_set(err, ERR_USAGE,
                           "Give the certificate's own key, and put that certificate first in "
                           "its file.",
                           "the key does not match the certificate");
    EVP_PKEY_free(private_key);
    X509_free(certificate);
    close_text(text);
    return result;
}
