#include "actors/vm/vm_metrics.h"

#include "base/metrics.h"
#include "vm/driver.h"

static const char *const drivers[] = {"local", "ssh", "container", "qemu", "command", NULL};

METRIC(start_time, .name = "reins_vm_start_seconds", .type = METRIC_HISTOGRAM,
       .help = "Time that a job waited for a VM to be created and to answer, without its setup.",
       .labels = {{.name = "driver", .values = drivers}},
       .bounds = {0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300});
METRIC(failures, .name = "reins_vm_start_failures_total",
       .help = "Attempts to create a VM that failed.",
       .labels = {{.name = "driver", .values = drivers}});
METRIC(disconnections, .name = "reins_vm_disconnections_total",
       .help = "Connections to a VM that were lost.",
       .labels = {{.name = "driver", .values = drivers}});

void vm_metrics_start(const cJSON *settings, double seconds)
{
    metric_observe(&start_time, seconds, driver_for(settings)->name);
}

void vm_metrics_failure(const cJSON *settings, const struct error *err)
{
    if (err->kind != ERR_BUSY && err->kind != ERR_CANCELLED)
        metric_count(&failures, driver_for(settings)->name);
}

void vm_metrics_disconnection(const cJSON *settings)
{
    metric_count(&disconnections, driver_for(settings)->name);
}
