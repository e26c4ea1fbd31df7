/* The metrics of VMs, by the driver that their `settings` name. */
#pragma once
#include "base/json.h"

void vm_metrics_start(const cJSON *settings, double seconds);
/* A wait for a slot and a cancellation are not counted. */
void vm_metrics_failure(const cJSON *settings, const struct error *err);
void vm_metrics_disconnection(const cJSON *settings);
