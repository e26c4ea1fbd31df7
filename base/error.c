#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(text, sizeof(text), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

void error_fill(struct error *err, enum error_kind kind, const char *remedy, const char *format,
                ...)
{
    /* The arguments may point into *err. */
    struct error fresh = {.kind = kind};
    FORMAT_INTO(fresh.cause, format);
    snprintf(fresh.remedy, sizeof fresh.remedy, "%s", remedy ? remedy : "");
    *err = fresh;
}

void error_fill_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    char what[sizeof err->cause];
    FORMAT_INTO(what, format);
    enum error_kind kind = ERR_FAILED;
    const char *remedy = NULL;
    if (code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO) {
        kind = ERR_UNAVAILABLE;
        remedy = "Free some disk space or fix the disk, then try again.";
    } else if (code == EMFILE || code == ENFILE) {
        kind = ERR_UNAVAILABLE;
        remedy = "Raise `ulimit -n`, or run fewer jobs at once.";
    } else if (code == EACCES || code == EPERM || code == EROFS) {
        remedy = "Check its owner and permissions.";
    } else if (code == ENOENT || code == ENOTDIR || code == EISDIR) {
        remedy = "Check the path.";
    }
    error_fill(err, kind, remedy, "%s: %s", what, strerror(code));
    errno = code;
}

void error_context(struct error *err, const char *format, ...)
{
    char context[sizeof err->cause];
    FORMAT_INTO(context, format);
    error_fill(err, err->kind, err->remedy, "%s: %s", context, err->cause);
}

void error_remedy(struct error *err, const char *format, ...)
{
    FORMAT_INTO(err->remedy, format);
}

char *error_text(const struct error *err)
{
    if (!*err->remedy)
        return xstrdup(err->cause);
    const char *separator = ". ";
    if (ends_with(err->cause, "\n"))
        separator = "";
    else if (ends_with(err->cause, "."))
        separator = " ";
    return xformat("%s%s%s", err->cause, separator, err->remedy);
}

bool error_text_is_full_disk(const char *text)
{
    return strcasestr(text, "No space left on device") || strcasestr(text, "Disk quota exceeded") ||
           strstr(text, "Out of diskspace");
}
