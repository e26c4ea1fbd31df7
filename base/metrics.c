#include "base/metrics.h"

#include <math.h>
#include <pthread.h>

#include "base/strlist.h"

/* A metric's map has one for each set of labels. Its key is the labels as they are printed. */
struct series {
    double sum, count;
    double within[MAX_METRIC_BOUNDS]; /* the samples up to each bound */
    char listed_labels[];             /* the key, with only the labels that list their values */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct metric *metrics; /* in order of name */

void metric_register(struct metric *metric)
{
    struct metric **place = &metrics;
    while (*place && strcmp((*place)->name, metric->name) < 0)
        place = &(*place)->next;
    metric->next = *place;
    *place = metric;
}

static void add_label(struct buf *out, const char *name, const char *value)
{
    buf_printf(out, "%s%s=\"", out->size ? "," : "", name);
    for (const char *at = value; *at; at++) {
        if (strchr("\\\"\n", *at))
            buf_putc(out, '\\');
        buf_putc(out, *at == '\n' ? 'n' : *at);
    }
    buf_putc(out, '"');
}

enum unlisted_labels { UNLISTED_KEPT, UNLISTED_AS_OTHER, UNLISTED_LEFT_OUT };

static char *format_labels(const struct metric *metric, const char *const *values,
                           enum unlisted_labels unlisted)
{
    struct buf text = {0};
    for (size_t i = 0; i < MAX_METRIC_LABELS && metric->labels[i].name; i++) {
        const struct metric_label *label = &metric->labels[i];
        if (label->values || unlisted == UNLISTED_KEPT)
            add_label(&text, label->name, or_empty(values[i]));
        else if (unlisted == UNLISTED_AS_OTHER)
            add_label(&text, label->name, "other");
    }
    return buf_detach(&text);
}

static struct series *add_series(struct map *map, const char *key, const char *listed_labels)
{
    size_t size = strlen(listed_labels) + 1;
    struct series *series = xcalloc(1, sizeof *series + size);
    memcpy(series->listed_labels, listed_labels, size);
    map_put(map, key, series);
    return series;
}

/* Creates the series if it is new. The caller holds the lock. */
static struct series *find_series(struct metric *metric, const char *const *values)
{
    char *key = format_labels(metric, values, UNLISTED_KEPT);
    if (metric->series.count >= MAX_METRIC_SERIES && !map_get(&metric->series, key)) {
        free(key);
        key = format_labels(metric, values, UNLISTED_AS_OTHER);
    }
    struct series *series = map_get(&metric->series, key);
    if (!series) {
        char *listed = format_labels(metric, values, UNLISTED_LEFT_OUT);
        series = add_series(&metric->series, key, listed);
        free(listed);
    }
    free(key);
    return series;
}

void metric_record(struct metric *metric, double amount, const char *const *labels)
{
    pthread_mutex_lock(&lock);
    struct series *series = find_series(metric, labels);
    series->sum += amount;
    series->count++;
    for (size_t i = 0; i < MAX_METRIC_BOUNDS && metric->bounds[i]; i++)
        series->within[i] += amount <= metric->bounds[i];
    pthread_mutex_unlock(&lock);
}

void metric_replace(struct metric *gauge, double value, const char *const *labels)
{
    pthread_mutex_lock(&lock);
    find_series(gauge, labels)->sum = value;
    pthread_mutex_unlock(&lock);
}

/* Fills the missing values from label `at` on in every possible way. */
static void create_combinations(struct metric *metric, const char **values, size_t at)
{
    if (at == MAX_METRIC_LABELS || !metric->labels[at].name) {
        find_series(metric, values);
    } else if (values[at]) {
        create_combinations(metric, values, at + 1);
    } else {
        for (const char *const *value = metric->labels[at].values; value && *value; value++) {
            values[at] = *value;
            create_combinations(metric, values, at + 1);
        }
        values[at] = NULL;
    }
}

void metric_create_series(struct metric *metric, const char *const *labels)
{
    const char *values[MAX_METRIC_LABELS];
    memcpy(values, labels, sizeof values);
    pthread_mutex_lock(&lock);
    create_combinations(metric, values, 0);
    pthread_mutex_unlock(&lock);
}

void metrics_print_heading(struct buf *out, const char *name, enum metric_type type,
                           const char *help)
{
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, types[type]);
}

static void print_line(struct buf *out, const char *name, const char *suffix, const char *labels,
                       double value)
{
    buf_printf(out, "%s%s", name, suffix);
    if (*labels)
        buf_printf(out, "{%s}", labels);
    if (isinf(value))
        buf_puts(out, " +Inf\n");
    else
        buf_printf(out, " %.15g\n", value);
}

void metrics_print_sample(struct buf *out, const char *name, const char *label,
                          const char *label_value, double value)
{
    struct buf labels = {0};
    if (label)
        add_label(&labels, label, label_value);
    print_line(out, name, "", buf_text(&labels), value);
    buf_release(&labels);
}

static void print_histogram(struct buf *out, const struct metric *metric, const char *labels,
                            const struct series *series)
{
    const char *name = metric->name, *comma = *labels ? "," : "";
    for (size_t i = 0; i < MAX_METRIC_BOUNDS && metric->bounds[i]; i++)
        buf_printf(out, "%s_bucket{%s%sle=\"%g\"} %.0f\n", name, labels, comma, metric->bounds[i],
                   series->within[i]);
    buf_printf(out, "%s_bucket{%s%sle=\"+Inf\"} %.0f\n", name, labels, comma, series->count);
    print_line(out, name, "_sum", labels, series->sum);
    print_line(out, name, "_count", labels, series->count);
}

/* Copies the series, so that they are printed without the lock. Those that differ only in labels
 * that the reader may not see are added up. */
static void copy_series(struct metric *metric, bool is_admin, struct map *copies)
{
    pthread_mutex_lock(&lock);
    create_combinations(metric, (const char *[MAX_METRIC_LABELS]){0}, 0);
    MAP_EACH(item, &metric->series) {
        const struct series *series = item->value;
        const char *key = is_admin ? item->key : series->listed_labels;
        struct series *copy = map_get(copies, key);
        if (!copy)
            copy = add_series(copies, key, "");
        copy->sum += series->sum;
        copy->count += series->count;
        for (size_t i = 0; i < MAX_METRIC_BOUNDS; i++)
            copy->within[i] += series->within[i];
    }
    pthread_mutex_unlock(&lock);
}

static void print_metric(struct buf *out, struct metric *metric, bool is_admin)
{
    struct map copies = {0};
    struct list keys = {0};
    copy_series(metric, is_admin, &copies);
    MAP_EACH(item, &copies)
        list_add(&keys, item->key);
    list_sort(&keys);
    metrics_print_heading(out, metric->name, metric->type, metric->help);
    for (size_t i = 0; i < keys.count; i++) {
        const struct series *series = map_get(&copies, keys.items[i]);
        if (metric->type == METRIC_HISTOGRAM)
            print_histogram(out, metric, keys.items[i], series);
        else
            print_line(out, metric->name, "", keys.items[i], series->sum);
    }
    list_release(&keys);
    map_release(&copies, free);
}

void metrics_print(struct buf *out, bool is_admin)
{
    for (struct metric *metric = metrics; metric; metric = metric->next)
        if (is_admin || !metric->is_for_admins)
            print_metric(out, metric, is_admin);
}
