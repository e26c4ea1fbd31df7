#include "base/mnt.h"

bool mnt_has(const char *path)
{
    return path_inside(path, MNT_IN_VIEW) != NULL;
}

bool mnt_is_fixed(const char *path)
{
    for (size_t i = 0; mnt_has(path) && i < COUNT(mnt_folders); i++)
        if (path_inside(mnt_folders[i] + 1, path + strlen(MNT_PREFIX)))
            return true;
    return false;
}

char *mnt_to_view(const char *absolute)
{
    for (size_t i = 0; i < COUNT(mnt_folders); i++)
        if (path_inside(absolute, mnt_folders[i]))
            return xformat(MNT_PREFIX "%s", absolute + 1);
    return NULL;
}

char *mnt_from_view(const char *path)
{
    return mnt_has(path) ? xformat("/%s", path + strlen(MNT_PREFIX)) : xstrdup(path);
}

void mnt_show_paths(struct buf *text)
{
    struct buf shown = {0};
    const char *rest = buf_text(text);
    for (const char *at; (at = strstr(rest, MNT_IN_VIEW "/")); rest = at + strlen(MNT_PREFIX)) {
        buf_add(&shown, rest, (size_t)(at - rest));
        buf_putc(&shown, '/');
    }
    if (!shown.size)
        return;
    buf_add(&shown, rest, (size_t)(text->data + text->size - rest));
    buf_release(text);
    *text = shown;
}
