/* GnuTLS and libmicrohttpd each set up GnuTLS before main, which takes over a millisecond of every
 * start. Only a server with TLS needs it, so the linker's --wrap sends their calls here. */
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <stdarg.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and GnuTLS choose these names */
GNUTLS_SKIP_GLOBAL_INIT

int __real_gnutls_global_init(void);

int __wrap_gnutls_global_init(void)
{
    return 0;
}

void __wrap_gnutls_global_deinit(void)
{
}

struct MHD_Daemon *__wrap_MHD_start_daemon(unsigned flags, uint16_t port,
                                           MHD_AcceptPolicyCallback accepts, void *accepts_data,
                                           MHD_AccessHandlerCallback handler, void *data, ...)
{
    if ((flags & MHD_USE_TLS) && __real_gnutls_global_init() != 0)
        return NULL;
    va_list options;
    va_start(options, data);
    struct MHD_Daemon *daemon =
        MHD_start_daemon_va(flags, port, accepts, accepts_data, handler, data, options);
    va_end(options);
    return daemon;
}
/* NOLINTEND(bugprone-reserved-identifier) */
