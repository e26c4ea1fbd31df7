/* The parent's side: starts the child process, and validates its output. */
#include "image/image.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawner.h"
#include "base/text.h"
#include "image/layout.h"
#include "image/report.h"

#define TIMEOUT_S 60
#define REMEDY_SMALLER_COPY "Make a smaller copy, or crop the part that matters."

static bool has_at(const struct buf *file, size_t offset, const char *magic)
{
    return file->size >= offset + strlen(magic) &&
           memcmp(file->data + offset, magic, strlen(magic)) == 0;
}

const char *image_type(const struct buf *file)
{
    if (has_at(file, 0, "\x89PNG\r\n\x1a\n"))
        return "image/png";
    if (has_at(file, 0, "\xff\xd8\xff"))
        return "image/jpeg";
    if (has_at(file, 0, "RIFF") && has_at(file, 8, "WEBP"))
        return "image/webp";
    /* A text file may start with the same letters. */
    bool is_gif = has_at(file, 0, "GIF87a") || has_at(file, 0, "GIF89a");
    return is_gif && text_is_binary(file->data, file->size) ? "image/gif" : NULL;
}

static int spawn_decoder(const struct buf *file, int output, const atomic_bool *cancelled,
                         struct error *err)
{
    struct list argv = {0}, env = {0};
    struct spawn_io io = {.input = file->data,
                          .input_size = file->size,
                          .timeout_s = TIMEOUT_S,
                          .cancelled = cancelled,
                          .output_fd = output};
    list_add_all(&argv, "/proc/self/exe", IMAGE_CHILD_ARGUMENT, NULL);
    const char *libraries = getenv("LD_LIBRARY_PATH");
    if (libraries)
        list_take(&env, xformat("LD_LIBRARY_PATH=%s", libraries));
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .env = &env}, &io, err);
    if (result < 0 && err->kind == ERR_UNAVAILABLE && !*err->remedy)
        error_fill(err, ERR_USAGE, REMEDY_SMALLER_COPY, "decoding it took more than %d s",
                   TIMEOUT_S);
    else if (result < 0 && err->kind == ERR_FAILED && !io.errors.size)
        error_fill(err, ERR_USAGE, REMEDY_SMALLER_COPY, "the decoder crashed or was killed");
    spawn_io_release(&io);
    list_release(&argv);
    list_release(&env);
    return result;
}

/* The output goes to a file in memory, where the child's limit on file size bounds it. */
static int run_child(const struct buf *file, const atomic_bool *cancelled, struct buf *output,
                     struct error *err)
{
    int fd = memfd_create("image", MFD_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot start the decoder");
    int result = spawn_decoder(file, fd, cancelled, err);
    size_t max = sizeof(struct image_report) + IMAGE_MAX_TOTAL_BYTES;
    if (result == 0 && (lseek(fd, 0, SEEK_SET) < 0 || file_read_fd(fd, max, output) < 0))
        result = error_errno(err, "cannot read the decoder's output");
    close_fd(&fd);
    return result;
}

static bool parse_tiles(const struct buf *output, const struct image_report *report,
                        struct fitted_image *fitted)
{
    size_t at = sizeof *report;
    for (size_t i = 0; i < fitted->count; i++) {
        size_t size = report->tile_bytes[i];
        if (size > IMAGE_MAX_BYTES || size > output->size - at)
            return false;
        buf_add(&fitted->tiles[i], output->data + at, size);
        if (!image_type(&fitted->tiles[i]))
            return false;
        at += size;
    }
    return at == output->size;
}

static void describe_tiles(struct buf *out, const struct layout *layout)
{
    bool is_tall = layout->height > layout->width;
    buf_printf(out, " It is cut into %u overlapping tiles of %ux%u, %s, which start at %c = 0",
               layout->count, layout->tile_width, layout->tile_height,
               is_tall ? "top to bottom" : "left to right", is_tall ? 'y' : 'x');
    for (uint32_t i = 1; i < layout->count; i++)
        buf_printf(out, ", %u", is_tall ? layout->origins[i].y : layout->origins[i].x);
    buf_putc(out, '.');
}

static void describe_changes(struct buf *out, const struct image_report *report,
                             const struct layout *layout)
{
    if (report->flags & IMAGE_ANIMATED)
        buf_puts(out, " It is animated, and only its first frame is shown.");
    if (report->flags & IMAGE_ROTATED)
        buf_puts(out, " It is turned upright by its EXIF orientation; sizes are the upright ones.");
    if (layout->width != report->width || layout->height != report->height)
        buf_printf(out, " It is scaled to %ux%u.", layout->width, layout->height);
    else if (layout->count == 1)
        buf_puts(out, " It is re-encoded at the same size.");
    if (layout->count > 1)
        describe_tiles(out, layout);
}

static bool parse_output(const struct buf *file, const struct buf *output,
                         struct fitted_image *fitted)
{
    struct image_report report;
    if (output->size < sizeof report)
        return false;
    memcpy(&report, output->data, sizeof report);
    if (!layout_accepts(report.width, report.height))
        return false;
    struct layout layout = layout_for(report.width, report.height);
    fitted->count = layout.count;
    buf_printf(&fitted->description, "%s, %ux%u, %zu bytes.", image_type(file), report.width,
               report.height, file->size);
    if (report.tile_bytes[0]) {
        describe_changes(&fitted->description, &report, &layout);
        return parse_tiles(output, &report, fitted);
    }
    buf_add(&fitted->tiles[0], file->data, file->size);
    return file->size <= IMAGE_MAX_BYTES && MAX(report.width, report.height) <= IMAGE_MAX_SIDE;
}

int image_fit(const struct buf *file, const atomic_bool *cancelled, struct fitted_image *fitted,
              struct error *err)
{
    if (!image_type(file))
        return error_set(err, ERR_USAGE, NULL, "it is not a PNG, JPEG, GIF or WebP file");
    if (file->size > IMAGE_MAX_INPUT_BYTES)
        return error_set(err, ERR_USAGE, REMEDY_SMALLER_COPY,
                         "it has %zu bytes, and the limit is %zu MiB", file->size,
                         IMAGE_MAX_INPUT_BYTES / MIB);
    struct buf output = {0};
    int result = run_child(file, cancelled, &output, err);
    if (result == 0 && !parse_output(file, &output, fitted))
        result = error_set(err, ERR_FAILED, NULL, "the decoder's output is malformed");
    buf_release(&output);
    return result;
}

void fitted_image_release(struct fitted_image *fitted)
{
    for (size_t i = 0; i < COUNT(fitted->tiles); i++)
        buf_release(&fitted->tiles[i]);
    buf_release(&fitted->description);
}
