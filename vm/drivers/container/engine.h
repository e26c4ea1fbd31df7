/* Runs Docker or Podman commands, on this machine or on an ssh host. Only features that both
 * engines have are used. */
#pragma once
#include "vm/driver.h"

#define CONTAINER_LABEL "reins.vm"
/* Marks what must go before a pulled image can be removed; see container_images_label. */
#define IMAGE_LABEL "reins.image"
/* The timeout of every engine command that does not transfer an image. */
#define ENGINE_TIMEOUT_S 120
#define COMMIT_TIMEOUT_S 1800

struct engine {
    const struct vm_spec *spec;
    const char *host; /* an ssh address, or NULL for this machine */
    double timeout_s; /* 0 means ENGINE_TIMEOUT_S */
};

/* Returns the engine that has the VM or the snapshot in `record`. */
struct engine engine_of(const struct vm_spec *spec, const cJSON *record);

/* The script that only runs the engine with the given arguments. */
#define ENGINE_EXEC_SCRIPT "exec \"${engine[@]}\" \"$@\""

/* Returns `script` with the prefix that defines the engine, exactly as it is passed to bash. */
char *engine_full_script(const cJSON *settings, const char *script);
/* Appends the full text of every script that the driver runs on this machine. The spawner refuses
 * all others. */
void container_scripts(const cJSON *settings, struct list *scripts);

/* Runs a bash script on the engine's machine, in which "${engine[@]}" is the engine's command, and
 * the function `e` runs it. `output` may be NULL. A non-zero exit status becomes ERR_FAILED, with
 * stderr quoted. */
int engine_script(const struct engine *engine, const char *script, const struct list *arguments,
                  struct buf *output, struct error *err);
/* The same, with the arguments as strings that end with NULL. */
__attribute__((sentinel)) int engine_script_args(const struct engine *engine, const char *script,
                                                 struct buf *output, struct error *err, ...);
/* Both run one engine command. */
int engine_run(const struct engine *engine, const struct list *arguments, struct buf *output,
               struct error *err);
#define engine_run_args(engine, ...) engine_script_args(engine, ENGINE_EXEC_SCRIPT, __VA_ARGS__)
/* Starts the guest through an engine command that runs a shell, and returns the stream to it. */
struct stream *engine_connect_guest(const struct engine *engine, const struct list *arguments,
                                    const struct guest_options *options,
                                    struct guest_welcome *welcome, struct error *err);

enum container_state { CONTAINER_ABSENT, CONTAINER_ENDED, CONTAINER_PAUSED, CONTAINER_RUNNING };

/* Return an enum container_state and a boolean, respectively. Both return -1, with ERR_UNAVAILABLE,
 * if the engine does not answer. `id` gets the image's id, and may be NULL. */
int engine_container_state(const struct engine *engine, const char *name, struct error *err);
int engine_has_image(const struct engine *engine, const char *image, struct buf *id,
                     struct error *err);
