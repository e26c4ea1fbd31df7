/* Runs Docker or Podman commands, on this machine or on an ssh host. Only features that both
 * engines have are used. */
#pragma once
#include "vm/driver.h"

#define CONTAINER_LABEL "reins.vm"
/* The timeout of every engine command that does not transfer an image. */
#define ENGINE_TIMEOUT_S 120

struct engine {
    const struct vm_spec *spec;
    const char *host; /* an ssh address, or NULL for this machine */
    double timeout_s; /* 0 means ENGINE_TIMEOUT_S */
};

/* The script that only runs the engine with the given arguments. */
#define ENGINE_EXEC_SCRIPT "exec \"${engine[@]}\" \"$@\""

/* Returns `script` with the prefix that defines "${engine[@]}", exactly as it is passed to bash. */
char *engine_full_script(const cJSON *settings, const char *script);
/* Appends the full text of every script that the driver runs on this machine. The spawner refuses
 * all others. */
void container_scripts(const cJSON *settings, struct list *scripts);

/* Runs a bash script on the engine's machine, in which "${engine[@]}" is the engine's command.
 * `output` may be NULL. A non-zero exit status becomes ERR_FAILED, with stderr quoted. */
int engine_script(const struct engine *engine, const char *script, const struct list *arguments,
                  struct buf *output, struct error *err);
/* Both run one engine command. The second takes its arguments as strings that end with NULL. */
int engine_run(const struct engine *engine, const struct list *arguments, struct buf *output,
               struct error *err);
__attribute__((sentinel)) int engine_run_args(const struct engine *engine, struct buf *output,
                                              struct error *err, ...);
/* Starts the guest through an engine command that runs a shell, and returns the stream to it. */
struct stream *engine_connect_guest(const struct engine *engine, const struct list *arguments,
                                    const struct guest_options *options,
                                    struct guest_welcome *welcome, struct error *err);

enum container_state { CONTAINER_ABSENT, CONTAINER_ENDED, CONTAINER_PAUSED, CONTAINER_RUNNING };

/* Return an enum container_state and a boolean, respectively. Both return -1, with ERR_UNAVAILABLE,
 * if the engine does not answer. */
int engine_container_state(const struct engine *engine, const char *name, struct error *err);
int engine_has_image(const struct engine *engine, const char *image, struct error *err);
