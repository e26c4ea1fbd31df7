#include "cli/version.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <cjose/version.h>
#include <cmark.h>
#include <curl/curl.h>
#include <ev.h>
#include <gif_lib.h>
#include <git2.h>
#include <gnutls/gnutls.h>
#include <jconfig.h>
#include <libssh2.h>
#include <llhttp.h>
#include <microhttpd.h>
#include <openssl/crypto.h>
#include <pb.h>
#include <pcre2.h>
#include <png.h>
#include <postgresql/libpq-fe.h>
#include <sqlite3.h>
#include <stdio.h>
#include <webp/decode.h>
#include <yaml.h>
#include <zip.h>

#include "base/json.h"
#include "base/version.h"

/* Drops the date or release name that some versions have. NULL is a library that this build lacks.
 */
static void print_library(const char *name, const char *version)
{
    if (version)
        printf("%s %.*s\n", name, (int)strcspn(version, " "), version);
}

static void print_curl(void)
{
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    print_library("libcurl", curl->version);
    print_library("nghttp2", curl->nghttp2_version);
    print_library("zlib", curl->libz_version);
    print_library("brotli", curl->brotli_version);
    print_library("zstd", curl->zstd_version);
}

static void print_pcre2(void)
{
    char version[64] = "";
    uint32_t has_jit = 0;
    pcre2_config(PCRE2_CONFIG_VERSION, version);
    pcre2_config(PCRE2_CONFIG_JIT, &has_jit);
    printf("PCRE2 %.*s%s\n", (int)strcspn(version, " "), version, has_jit ? " (JIT)" : "");
}

/* libjpeg-turbo and giflib tell their version only at compile time, and libexif not at all. */
static void print_image_codecs(void)
{
    int jpeg = LIBJPEG_TURBO_VERSION_NUMBER, webp = WebPGetDecoderVersion();
    print_library("libpng", png_get_libpng_ver(NULL));
    printf("libjpeg-turbo %d.%d.%d\n", jpeg / 1000000, jpeg / 1000 % 1000, jpeg % 1000);
    printf("giflib %d.%d.%d\n", GIFLIB_MAJOR, GIFLIB_MINOR, GIFLIB_RELEASE);
    printf("libwebp %d.%d.%d\n", webp >> 16, webp >> 8 & 255, webp & 255);
}

void version_print(void)
{
    int git[3] = {0};
    git_libgit2_version(&git[0], &git[1], &git[2]);
    puts("reins " REINS_VERSION);
    print_curl();
    print_library("OpenSSL", OpenSSL_version(OPENSSL_VERSION_STRING));
    print_library("libssh2", libssh2_version(0));
    print_library("SQLite", sqlite3_libversion());
    printf("libpq %d.%d\n", PQlibVersion() / 10000, PQlibVersion() % 10000);
    printf("libgit2 %d.%d.%d\n", git[0], git[1], git[2]);
    print_library("libzip", zip_libzip_version());
    print_pcre2();
    print_library("libmicrohttpd", MHD_get_version());
    print_library("GnuTLS", gnutls_check_version(NULL));
    printf("llhttp %d.%d.%d\n", LLHTTP_VERSION_MAJOR, LLHTTP_VERSION_MINOR, LLHTTP_VERSION_PATCH);
    printf("libev %d.%d\n", ev_version_major(), ev_version_minor());
    print_library("cmark", cmark_version_string());
    print_library("libyaml", yaml_get_version_string());
    print_library("cjose", cjose_version());
    print_library("cJSON", cJSON_Version());
    print_library("nanopb", strchr(NANOPB_VERSION, '-') + 1);
    print_image_codecs();
}
