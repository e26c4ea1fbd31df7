#include "vm/guest/java_trust.h"

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define MAGIC 0xfeedfeed
#define VERSION 2
#define TRUSTED_CERTIFICATE 2

static void put_number(struct buf *out, uint64_t number, int bytes)
{
    while (bytes--)
        buf_putc(out, (uint8_t)(number >> 8 * bytes));
}

static void put_text(struct buf *out, const char *text)
{
    put_number(out, strlen(text), 2);
    buf_puts(out, text);
}

/* Decodes up to the dashes of the END line. */
static void decode_base64(const char *text, struct buf *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    for (int count = 0; *text && *text != '-'; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit)
            continue;
        bits = bits << 6 | (uint32_t)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buf_putc(out, (uint8_t)(bits >> count));
        }
    }
}

static void put_entry(struct buf *out, size_t index, const char *base64)
{
    struct buf certificate = {0};
    char *alias = xformat("authority-%zu", index);
    decode_base64(base64, &certificate);
    put_number(out, TRUSTED_CERTIFICATE, 4);
    put_text(out, alias);
    put_number(out, 0, 8); /* the creation time */
    put_text(out, "X.509");
    put_number(out, certificate.size, 4);
    buf_add(out, buf_text(&certificate), certificate.size);
    free(alias);
    buf_release(&certificate);
}

void java_trust_store(const char *pem, struct buf *out)
{
    /* Java checks the digest only if it is given a password. */
    static const char digest[20];
    struct buf entries = {0};
    size_t count = 0;
    while ((pem = strstr(pem, BEGIN))) {
        pem += strlen(BEGIN);
        put_entry(&entries, count++, pem);
    }
    put_number(out, MAGIC, 4);
    put_number(out, VERSION, 4);
    put_number(out, count, 4);
    buf_add(out, buf_text(&entries), entries.size);
    buf_add(out, digest, sizeof digest);
    buf_release(&entries);
}
