/* Decodes the first frame of a GIF with giflib. */
#include <gif_lib.h>

#include "image/picture.h"
#include "image/report.h"

static int read_bytes(GifFileType *gif, GifByteType *into, int wanted)
{
    struct buf *rest = gif->UserData;
    size_t size = MIN((size_t)wanted, rest->size);
    memcpy(into, rest->data, size);
    rest->data += size;
    rest->size -= size;
    return (int)size;
}

static _Noreturn void fail(int code)
{
    const char *detail = code == D_GIF_ERR_READ_FAILED ? "it ends too early" : GifErrorString(code);
    picture_fail_corrupt("GIF", detail ? detail : "it is malformed");
}

static bool read_extension(GifFileType *gif, GraphicsControlBlock *control)
{
    int code;
    GifByteType *block;
    if (DGifGetExtension(gif, &code, &block) == GIF_ERROR)
        return false;
    if (code == GRAPHICS_EXT_FUNC_CODE && block)
        DGifExtensionToGCB(block[0], block + 1, control);
    while (block)
        if (DGifGetExtensionNext(gif, &block) == GIF_ERROR)
            return false;
    return true;
}

/* Reads up to the next frame or the end. Returns UNDEFINED_RECORD_TYPE for an error. */
static GifRecordType skip_extensions(GifFileType *gif, GraphicsControlBlock *control)
{
    GifRecordType type;
    while (DGifGetRecordType(gif, &type) == GIF_OK) {
        if (type != EXTENSION_RECORD_TYPE)
            return type;
        if (!read_extension(gif, control))
            break;
    }
    return UNDEFINED_RECORD_TYPE;
}

static void read_row(GifFileType *gif, int y, int transparent, struct decoded *out)
{
    static GifPixelType indexes[UINT16_MAX];
    const GifImageDesc *frame = &gif->Image;
    const ColorMapObject *palette = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    uint32_t *row = picture_row(&out->picture, (uint32_t)(frame->Top + y)) + frame->Left;
    if (!palette)
        fail(D_GIF_ERR_NO_COLOR_MAP);
    if (DGifGetLine(gif, indexes, frame->Width) == GIF_ERROR)
        fail(gif->Error);
    for (int x = 0; x < frame->Width; x++) {
        if (indexes[x] == transparent)
            continue;
        GifColorType color = {0};
        if (indexes[x] < palette->ColorCount)
            color = palette->Colors[indexes[x]];
        else
            out->flags |= IMAGE_IRREGULAR;
        row[x] = 0xff000000 | (uint32_t)(color.Red << 16 | color.Green << 8 | color.Blue);
    }
}

static void read_frame(GifFileType *gif, int transparent, struct decoded *out)
{
    static const int interlaced_starts[] = {0, 4, 2, 1}, interlaced_steps[] = {8, 8, 4, 2};
    const GifImageDesc *frame = &gif->Image;
    picture_check_size((uint32_t)frame->Width, (uint32_t)frame->Height);
    /* Browsers enlarge the canvas for a frame that does not fit on it. */
    out->width = (uint32_t)MAX(gif->SWidth, frame->Left + frame->Width);
    out->height = (uint32_t)MAX(gif->SHeight, frame->Top + frame->Height);
    if (out->width != (uint32_t)gif->SWidth || out->height != (uint32_t)gif->SHeight)
        out->flags |= IMAGE_IRREGULAR;
    out->picture = picture_new(out->width, out->height);
    for (size_t pass = 0; pass < (frame->Interlace ? COUNT(interlaced_starts) : 1); pass++) {
        int step = frame->Interlace ? interlaced_steps[pass] : 1;
        for (int y = interlaced_starts[pass]; y < frame->Height; y += step)
            read_row(gif, y, transparent, out);
    }
}

static GifFileType *open_first_frame(struct buf *rest, GraphicsControlBlock *control)
{
    int code = 0;
    GifFileType *gif = DGifOpen(rest, read_bytes, &code);
    if (!gif)
        fail(code);
    if (skip_extensions(gif, control) != IMAGE_DESC_RECORD_TYPE || !DGifGetImageDesc(gif))
        fail(gif->Error ? gif->Error : D_GIF_ERR_NO_IMAG_DSCR);
    return gif;
}

/* giflib invents pixels for an LZW code that is not yet defined, whereas other decoders reject the
 * file. */
static bool has_undefined_codes(const struct buf *file)
{
    struct buf rest = *file;
    GifFileType *gif = open_first_frame(&rest, &(GraphicsControlBlock){0});
    /* The last byte that giflib has read is the initial code size. */
    int clear = 1 << rest.data[-1], highest = clear + 1, code;
    bool found = false;
    while (!found && DGifGetLZCodes(gif, &code) == GIF_OK && code >= 0) {
        found = code > highest;
        highest = code == clear ? clear + 1 : highest + 1;
    }
    DGifCloseFile(gif, NULL);
    return found;
}

void decode_gif(const struct buf *file, struct decoded *out)
{
    struct buf rest = *file;
    GraphicsControlBlock control = {.TransparentColor = NO_TRANSPARENT_COLOR};
    GifFileType *gif = open_first_frame(&rest, &control);
    read_frame(gif, control.TransparentColor, out);
    GifRecordType next = skip_extensions(gif, &control);
    if (next == IMAGE_DESC_RECORD_TYPE)
        out->flags |= IMAGE_ANIMATED;
    else if (next != TERMINATE_RECORD_TYPE || has_undefined_codes(file))
        out->flags |= IMAGE_IRREGULAR;
    DGifCloseFile(gif, NULL);
}
