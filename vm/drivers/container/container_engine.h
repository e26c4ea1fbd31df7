/* Docker or Podman, on this machine or on an ssh host. Only what both understand is used. */
#pragma once
#include "vm/driver.h"

#define CONTAINER_LABEL "reins.vm"
/* Of any engine command that moves no image. */
#define ENGINE_TIMEOUT_S 120

struct engine {
    const struct vm_spec *spec;
    const char *host; /* NULL: this machine */
    double timeout_s; /* 0: ENGINE_TIMEOUT_S */
};

#define ENGINE_PLAIN "exec \"${engine[@]}\" \"$@\""

/* A script as bash is given it. */
char *engine_whole_script(const cJSON *settings, const char *script);
/* Adds each whole script that the driver runs on this machine. The spawner refuses any other. */
void container_scripts(const cJSON *settings, struct list *scripts);

/* Runs a bash script on the engine's machine, in which "${engine[@]}" is the engine. `output` may
 * be NULL. Any status but 0 is ERR_FAILED, and quotes stderr. */
int engine_script(const struct engine *engine, const char *script, const struct list *arguments,
                  struct buf *output, struct error *err);
int engine_run(const struct engine *engine, const struct list *arguments, struct buf *output,
               struct error *err);
__attribute__((sentinel)) int engine_do(const struct engine *engine, struct buf *output,
                                        struct error *err, ...);
/* A stream to the guest, through an engine command that leads to a shell. */
struct stream *engine_meet_guest(const struct engine *engine, const struct list *arguments,
                                 const struct guest_place *place, struct guest_welcome *welcome,
                                 struct error *err);

enum container_state { CONTAINER_ABSENT, CONTAINER_ENDED, CONTAINER_PAUSED, CONTAINER_RUNNING };

/* Both give -1 and ERR_UNAVAILABLE if the engine does not answer. */
int engine_container_state(const struct engine *engine, const char *name, struct error *err);
int engine_has_image(const struct engine *engine, const char *image, struct error *err);
