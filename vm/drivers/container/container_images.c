/* An image's file contains the image's name if reins pulled it, and is empty otherwise. Its mtime
 * is the time of the last use. The file is never deleted, so that everyone locks the same inode. */
#include "vm/drivers/container/container_images.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "vm/drivers/container/container_task.h"
#include "vm/drivers/host_program.h"

#define MAX_NAME 512
#define MAX_BUILD_WAIT_S 86400

#define SNAPSHOT_LOCKS "snapshots"

/* Each lock covers one byte of the image's file. */
enum lock { LOCK_USE, LOCK_PULL };

/* The snapshots that were made from an image would keep its layers on the disk, so they go with it.
 * The last removal is not forced, so the engine refuses it if any other container uses the image.
 * The arguments are the image and its label. */
const char container_remove_image_script[] =
    "own=--filter=label=$2; "
    "[[ ! $(e ps --quiet \"$own\" --filter=status=running --filter=status=paused) ]] || "
    "{ echo 'a container uses it' >&2; exit 1; }; "
    "ids=$(e ps --all --quiet \"$own\" --filter=status=exited); "
    "[[ ! $ids ]] || e rm --volumes $ids; "
    "for name in $(e images \"$own\" --format '{{.Repository}}:{{.Tag}}'); do "
    "[[ $name != localhost/reins-* ]] || e rmi \"$name\"; done; e rmi \"$1\"";

static int check_name(const char *image, struct error *err)
{
    const char *at = image;
    while (isalnum((unsigned char)*at) || (at > image && *at && strchr("._-/:@", *at)))
        at++;
    /* ":/" and ":." are refused because Podman would read oci-archive:/path from the host's
     * disk. */
    if (!*at && at > image && at - image < MAX_NAME && !strstr(image, ":/") && !strstr(image, ":."))
        return 0;
    struct buf shown = {0};
    text_one_line(&shown, image, 100);
    error_fill(err, ERR_FAILED, "Give [registry/]name[:tag][@digest].",
               "\"%s\" is not the name of an image", buf_text(&shown));
    buf_release(&shown);
    return -1;
}

/* Opens the folder of image files for this engine and host. */
static int open_records(const struct engine *engine, struct error *err)
{
    const cJSON *setting = json_get(engine->spec->settings, "engine");
    struct buf key = {0};
    buf_printf(&key, "%s ", engine->host ? engine->host : "");
    if (setting)
        json_print(&key, setting);
    struct hash hash = hash_of(key.data, key.size);
    char *path = xformat("%s/images/%.16s", engine->spec->state, hash_hex(&hash).text);
    int fd = -1;
    if (folder_make(path, 0700, err) == 0 &&
        (fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        error_fill_errno(err, "cannot open %s", path);
    free(path);
    buf_release(&key);
    return fd;
}

static bool try_lock(int fd, off_t lock, short type)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1};
    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

static int await_lock(int fd, off_t lock, short type, const struct timeout *timeout,
                      struct error *err)
{
    while (!try_lock(fd, lock, type)) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(err, "cannot lock its file in the state folder");
        error_fill(err, ERR_UNAVAILABLE, NULL,
                   "another job is still pulling, saving or removing it");
        if (host_program_retry_wait(timeout, 0.02, err) < 0)
            return -1;
    }
    return 0;
}

static void clear_record(int fd)
{
    while (ftruncate(fd, 0) < 0 && errno == EINTR)
        ;
}

/* The name is recorded before the pull, so that the image can be removed later even if this process
 * dies during it. */
static int pull(struct engine engine, const char *image, int fd, double deadline, struct error *err)
{
    if (pwrite(fd, image, strlen(image), 0) < 0)
        return error_errno(err, "cannot record it in the state folder");
    log_info("pulling the image %s", image);
    engine.timeout_s = MAX(deadline - clock_steady(), 0.01);
    if (engine_run_args(&engine, NULL, err, "pull", "--quiet", image, NULL) == 0)
        return 0;
    clear_record(fd);
    return -1;
}

static int pull_once(const struct engine *engine, const char *image, int fd, struct error *err)
{
    double pull_s = json_number(engine->spec->settings, "pull_s", 900);
    struct timeout timeout = {clock_steady() + pull_s, engine->spec->cancelled};
    int result = -1;
    if (await_lock(fd, LOCK_PULL, F_WRLCK, &timeout, err) == 0)
        result = engine_has_image(engine, image, NULL, err);
    if (result == 0)
        result = pull(*engine, image, fd, timeout.deadline, err);
    try_lock(fd, LOCK_PULL, F_UNLCK);
    if (result >= 0)
        return 0;
    if (err->kind == ERR_UNAVAILABLE && clock_steady() > timeout.deadline) {
        error_context(err, "the image %s was not pulled within %g s", image, pull_s);
        error_remedy(err, "Pull it by hand, or raise \"pull_s\".");
    } else if (err->kind == ERR_FAILED) {
        error_context(err, "cannot pull %s", image);
        error_remedy(err, "Check its name, and that the engine is logged in to its registry.");
    }
    return -1;
}

/* Each job that waits gets the whole time limit for its own attempt. A built image is recorded like
 * a pulled one, so that it is removed in the same way. */
static int build_once(const struct engine *engine, const char *image, int fd, struct error *err)
{
    struct timeout timeout = {clock_steady() + MAX_BUILD_WAIT_S, engine->spec->cancelled};
    struct hash hash = hash_of(image, strlen(image));
    char *scratch = xformat("%s/images/build-%.32s", engine->spec->state, hash_hex(&hash).text);
    int result = -1;
    if (await_lock(fd, LOCK_PULL, F_WRLCK, &timeout, err) == 0)
        result = engine_has_image(engine, image, NULL, err);
    if (result == 0 && pwrite(fd, image, strlen(image), 0) < 0)
        result = error_errno(err, "cannot record the image in the state folder");
    if (result == 0 && (result = container_task_build(engine, image, scratch, err)) < 0)
        clear_record(fd);
    try_lock(fd, LOCK_PULL, F_UNLCK);
    free(scratch);
    return MIN(result, 0);
}

static int fetch_once(const struct engine *engine, const char *image, int fd, struct error *err)
{
    if (json_get(json_get(engine->spec->settings, "task"), "build"))
        return build_once(engine, image, fd, err);
    return pull_once(engine, image, fd, err);
}

int container_images_acquire(const struct engine *engine, struct buf *id, struct error *err)
{
    const char *image = json_string(engine->spec->settings, "image", NULL);
    if (!image)
        return error_set(err, ERR_FAILED,
                         "Set \"image\" for the VM, for the project or on the batch's line.",
                         "no image is named for the container");
    if (check_name(image, err) < 0)
        return -1;
    int records = open_records(engine, err);
    if (records < 0)
        return -1;
    struct hash hash = hash_of(image, strlen(image));
    struct timeout timeout = {clock_steady() + ENGINE_TIMEOUT_S, engine->spec->cancelled};
    int fd = openat(records, hash_hex(&hash).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600), result = -1;
    if (fd < 0)
        error_fill_errno(err, "cannot record the image in the state folder");
    else if (await_lock(fd, LOCK_USE, F_RDLCK, &timeout, err) == 0)
        result = engine_has_image(engine, image, id, err);
    if (result == 0 && (result = fetch_once(engine, image, fd, err)) == 0 && id)
        result = engine_has_image(engine, image, id, err);
    if (result < 0)
        close_fd(&fd);
    else
        futimens(fd, NULL);
    close_fd(&records);
    return fd;
}

int container_images_lock_snapshot(const struct engine *engine, const char *name, struct error *err)
{
    int records = open_records(engine, err);
    if (records < 0)
        return -1;
    struct hash hash = hash_of(name, strlen(name));
    uint32_t byte;
    memcpy(&byte, &hash, sizeof byte);
    struct timeout timeout = {clock_steady() + COMMIT_TIMEOUT_S, engine->spec->cancelled};
    int fd = openat(records, SNAPSHOT_LOCKS, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        error_fill_errno(err, "cannot lock the snapshot %s", name);
    else if (await_lock(fd, byte, F_WRLCK, &timeout, err) < 0)
        close_fd(&fd);
    close_fd(&records);
    return fd;
}

char *container_images_label(const struct vm_spec *spec, const char *image)
{
    char *both = xformat("%s %s", image, spec->state);
    struct hash hash = hash_of(both, strlen(both));
    free(both);
    return xformat(IMAGE_LABEL "=%.16s", hash_hex(&hash).text);
}

/* Lists the pulled images as "TIME FILE", sorted with the least recently used first. */
static void list_pulled(int records, struct list *pulled)
{
    struct list names = {0};
    struct stat status;
    folder_list(records, &names);
    for (size_t i = 0; i < names.count; i++)
        if (fstatat(records, names.items[i], &status, 0) == 0 && status.st_size)
            list_take(pulled, xformat("%020lld %s", (long long)nanoseconds(status.st_mtim),
                                      names.items[i]));
    list_sort(pulled);
    list_release(&names);
}

static void remove_image(const struct engine *engine, int records, const char *file)
{
    struct buf image = {0};
    struct error err;
    int fd = openat(records, file, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && try_lock(fd, LOCK_USE, F_WRLCK) && file_read_fd(fd, MAX_NAME, &image) == 0 &&
        image.size) {
        char *label = container_images_label(engine->spec, image.data);
        if (engine_script_args(engine, container_remove_image_script, NULL, &err, image.data, label,
                               NULL) == 0 ||
            engine_has_image(engine, image.data, NULL, &err) == 0) {
            log_info("removed the unused image %s", image.data);
            clear_record(fd);
        } else {
            log_failure(LOG_DEBUG, &err, "cannot remove the image %s", image.data);
        }
        free(label);
    }
    close_fd(&fd);
    buf_release(&image);
}

void container_images_trim(const struct engine *engine)
{
    struct list pulled = {0};
    struct error err;
    size_t kept = (size_t)json_count(engine->spec->settings, "keep_images", 20);
    int records = open_records(engine, &err);
    if (records < 0)
        log_failure(LOG_WARN, &err, "cannot look for unused images");
    else
        list_pulled(records, &pulled);
    for (size_t i = 0; i + kept < pulled.count; i++)
        remove_image(engine, records, strchr(pulled.items[i], ' ') + 1);
    close_fd(&records);
    list_release(&pulled);
}
