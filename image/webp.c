/* Decodes the first frame of a WebP file with libwebp. */
#include <webp/decode.h>
#include <webp/demux.h>

#include "image/picture.h"
#include "image/report.h"

/* The demuxer has checked that the frame lies within the canvas. */
static void read_frame(const WebPIterator *frame, const struct picture *canvas)
{
    uint32_t *start = picture_row(canvas, (uint32_t)frame->y_offset) + frame->x_offset;
    size_t capacity = (size_t)(picture_row(canvas, canvas->height) - start) * sizeof *start;
    if (!WebPDecodeBGRAInto(frame->fragment.bytes, frame->fragment.size, (uint8_t *)start, capacity,
                            (int)(canvas->stride * sizeof *start)))
        picture_fail_corrupt("WebP", "its pixels cannot be decoded");
}

void decode_webp(const struct buf *file, struct decoded *out)
{
    WebPIterator frame;
    WebPChunkIterator exif;
    WebPData data = {.bytes = (const uint8_t *)file->data, .size = file->size};
    WebPDemuxer *demuxer = WebPDemux(&data);
    if (!demuxer || !WebPDemuxGetFrame(demuxer, 1, &frame))
        picture_fail_corrupt("WebP", "its chunks are incomplete or malformed");
    out->width = WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH);
    out->height = WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT);
    out->picture = picture_new(out->width, out->height);
    read_frame(&frame, &out->picture);
    if (WebPDemuxGetI(demuxer, WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG)
        out->flags |= IMAGE_ANIMATED;
    if (WebPDemuxGetChunk(demuxer, "EXIF", 1, &exif))
        out->orientation = orientation_from_exif(exif.chunk.bytes, exif.chunk.size);
    WebPDemuxReleaseChunkIterator(&exif);
    WebPDemuxReleaseIterator(&frame);
    WebPDemuxDelete(demuxer);
}
