#include "cli/rubric_flags.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "store/job/rubric.h"

static int read_rubric(const char *path, struct buf *text, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC); /* it may be a pipe */
    int result = fd < 0 ? -1 : file_read_fd(fd, MAX_RUBRIC_BYTES, text);
    if (result < 0)
        error_fill(err, ERR_USAGE, "Give a text file of at most 262,144 characters.",
                   "cannot read the rubric %s: %s", path, strerror(errno));
    close_fd(&fd);
    text_from_saved(text);
    if (result == 0 &&
        (strlen(buf_text(text)) < text->size || !utf8_valid(buf_text(text), text->size)))
        return error_set(err, ERR_USAGE, "Save it as UTF-8.", "the rubric %s is not text", path);
    return result;
}

int rubric_flags_add(cJSON *params, const struct arguments *arguments, struct error *err)
{
    const char *path = flag_text(arguments, "--rubric");
    double iterations = DEFAULT_RUBRIC_ITERATIONS;
    struct buf text = {0};
    if (!path && flag_text(arguments, "--iterations"))
        return error_set(err, ERR_USAGE, "Give --rubric too.", "--iterations is for a rubric");
    if (!path)
        return 0;
    if (flag_number(arguments, "--iterations", true, MAX_RUBRIC_ITERATIONS, &iterations, err) < 0)
        return -1;
    int result = read_rubric(path, &text, err);
    cJSON *rubric = json_set(params, "rubric", cJSON_CreateObject());
    json_set_string(rubric, "text", buf_text(&text));
    json_set_number(rubric, "max_iterations", iterations);
    buf_release(&text);
    return result < 0 ? -1 : rubric_check(rubric, err);
}
