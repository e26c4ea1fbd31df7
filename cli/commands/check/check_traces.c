#include "actors/traces/collector.h"
#include "cli/commands/check/checker.h"

void check_traces(const struct checker *checker)
{
    struct otel_settings *settings;
    struct error err;
    if (otel_settings_read(&settings, &err) < 0)
        checker_report(checker, "traces", "settings", NULL, -1, &err);
    if (!settings)
        return;
    int result = collector_probe(settings, checker->cancelled, &err);
    checker_report(checker, "traces", settings->collector, "the collector accepts them", result,
                   &err);
    otel_settings_free(settings);
}
