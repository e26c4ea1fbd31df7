#include "vm/driver.h"

#include "base/clock.h"

static const struct driver *const drivers[] = {&local_driver, &ssh_driver, &container_driver,
                                               &qemu_driver, &command_driver};

const struct driver *driver_for(const cJSON *settings)
{
    for (size_t i = 0; i < COUNT(drivers); i++)
        if (streq(drivers[i]->name, json_string(settings, "driver", "local")))
            return drivers[i];
    abort(); /* unreachable: the config's schema allows only these names */
}

enum driver_network driver_network(const cJSON *settings)
{
    const struct driver *driver = driver_for(settings);
    const cJSON *argument;
    bool asks_for_broker = json_get(settings, "network") || json_get(settings, "setup_network") ||
                           json_get(settings, "secrets");
    cJSON_ArrayForEach(argument, json_get(settings, "engine_args"))
        if (starts_with(argument->valuestring, "--net"))
            return asks_for_broker ? NETWORK_UNENFORCED : NETWORK_OPENED;
    bool is_open =
        driver == &command_driver || (driver == &ssh_driver && !json_bool(settings, "box", false));
    return is_open ? NETWORK_UNENFORCED : NETWORK_CLOSED;
}

enum snapshot_method driver_snapshot_method(const cJSON *settings)
{
    const struct driver *driver = driver_for(settings);
    return driver->snapshot_method ? driver->snapshot_method(settings) : SNAPSHOTS_NONE;
}

void drivers_sweep(const char *state, const struct list *recorded)
{
    for (size_t i = 0; i < COUNT(drivers); i++)
        if (drivers[i]->sweep)
            drivers[i]->sweep(state, recorded);
}

double vm_idle_destroy_s(const cJSON *settings)
{
    return json_number(settings, "destroy_s", 3600);
}

double vm_setup_timeout_s(const cJSON *settings)
{
    return json_number(settings, "setup_s", 1800);
}

double vm_orphan_timeout_s(const cJSON *settings)
{
    return json_number(settings, "orphan_s", MAX(3600, vm_idle_destroy_s(settings) + 60));
}

double vm_response_timeout_s(const cJSON *settings)
{
    return json_number(settings, "silence_s", 30);
}

struct timeout vm_timeout(const struct vm_spec *spec)
{
    return (struct timeout){clock_steady() + vm_response_timeout_s(spec->settings),
                            spec->cancelled};
}

struct stream *vm_connect_guest(const struct vm_spec *spec, struct stream *stream,
                                const struct guest_options *options, struct guest_welcome *welcome,
                                struct error *err)
{
    struct timeout timeout = vm_timeout(spec);
    if (stream && bootstrap(stream, options, spec->epoch, vm_orphan_timeout_s(spec->settings),
                            &timeout, welcome, err) < 0) {
        stream->close(stream);
        return NULL;
    }
    return stream;
}
