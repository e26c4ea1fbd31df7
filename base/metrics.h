/* Counters, gauges and histograms, which /metrics shows in Prometheus's text format.
 *
 * Define a metric in the file that changes it, and add it to docs/monitoring.md:
 *
 *     METRIC(drops, .name = "reins_drops_total", .help = "Lines dropped.",
 *            .labels = {{.name = "cause", .values = METRIC_VALUES("full", "closed")}});
 *     metric_count(&drops, "full");
 *
 * Any thread may call these functions. A series must exist at zero before its first event, or
 * rate() misses that event. It does if each label lists its values; otherwise use metric_declare.
 */
#pragma once
#include "base/buf.h"
#include "base/map.h"

#define MAX_METRIC_LABELS 3
#define MAX_METRIC_BOUNDS 15
/* For each metric. After that many, a new value of a label without `values` counts as "other". */
#define MAX_METRIC_SERIES 2000

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM };

struct metric_label {
    const char *name;
    /* Every value that the label can have, ending in NULL. Without this list, the values must come
     * from the config and never from a request. Only admins see such a label; others get its sum.
     */
    const char *const *values;
};

struct metric {
    const char *name, *help;
    enum metric_type type;
    bool is_for_admins;
    struct metric_label labels[MAX_METRIC_LABELS];
    double bounds[MAX_METRIC_BOUNDS]; /* a histogram's upper bounds: positive and ascending */

    /* Private to metrics.c. */
    struct map series;
    struct metric *next;
};

#define METRIC(variable, ...)                                                                      \
    static struct metric variable;                                                                 \
    __attribute__((constructor)) static void register_##variable(void)                             \
    {                                                                                              \
        metric_register(&(variable));                                                              \
    }                                                                                              \
    static struct metric variable = {__VA_ARGS__}
#define METRIC_VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The last arguments of these macros are the labels' values, in order. */
#define metric_count(metric, ...) metric_add(metric, 1, __VA_ARGS__)
/* Adds to a counter or a gauge. */
#define metric_add(metric, amount, ...) metric_record(metric, amount, METRIC_LABELS(__VA_ARGS__))
#define metric_set(gauge, value, ...) metric_replace(gauge, value, METRIC_LABELS(__VA_ARGS__))
/* Adds a sample to a histogram. */
#define metric_observe(metric, sample, ...) metric_add(metric, sample, __VA_ARGS__)
/* Creates series at zero: one for each listed value of the labels that are left out. */
#define metric_declare(metric, ...) metric_create_series(metric, METRIC_LABELS(__VA_ARGS__))

#define METRIC_LABELS(...) ((const char *const[MAX_METRIC_LABELS]){__VA_ARGS__})
void metric_register(struct metric *metric);
void metric_record(struct metric *metric, double amount, const char *const *labels);
void metric_replace(struct metric *gauge, double value, const char *const *labels);
void metric_create_series(struct metric *metric, const char *const *labels);

/* Prints every metric that METRIC has defined, by name. */
void metrics_print(struct buf *out, bool is_admin);
/* These two are for values that are read at each scrape. `label` may be NULL. */
void metrics_print_heading(struct buf *out, const char *name, enum metric_type type,
                           const char *help);
void metrics_print_sample(struct buf *out, const char *name, const char *label,
                          const char *label_value, double value);
