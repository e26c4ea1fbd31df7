#include "vm/guest_program.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/embed.h"
#include "base/hash.h"

EMBED(native_guest, GUEST_PATH);
#ifdef ARM64_GUEST_PATH
EMBED(arm64_guest, ARM64_GUEST_PATH);
#endif

static struct guest_program programs[2];
static size_t count;

static void add_program(const char *machine, const char *start, const char *end)
{
    struct guest_program *program = &programs[count++];
    program->bytes = (struct buf){.data = (char *)start, .size = (uintptr_t)end - (uintptr_t)start};
    struct hash hash = hash_of(start, program->bytes.size);
    snprintf(program->name, sizeof program->name, "guest-%.16s", hash_hex(&hash).text);
    snprintf(program->system, sizeof program->system, "Linux %s", machine);
}

static void add_all(void)
{
    struct utsname native;
    uname(&native);
    add_program(native.machine, native_guest, native_guest_end);
#ifdef ARM64_GUEST_PATH
    add_program("aarch64", arm64_guest, arm64_guest_end);
#endif
}

const struct guest_program *guest_program_at(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_all);
    return index < count ? &programs[index] : NULL;
}

struct buf guest_program(void)
{
    return guest_program_at(0)->bytes;
}

const char *guest_program_name(void)
{
    return guest_program_at(0)->name;
}
