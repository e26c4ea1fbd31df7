/* The settings for traces, from the environment variables that OpenTelemetry specifies. */
#pragma once
#include "config/url_host.h"

struct otel_settings {
    char *url;                                                 /* may have a secret */
    char *collector;                                           /* its host and port, for messages */
    struct list headers;                                       /* each is "Name: value" */
    const char *certificate, *client_certificate, *client_key; /* paths, or NULL */
    long timeout_ms;                                           /* 0 for none */
    bool compresses;

    double delay_s;     /* between two looks for spans to send */
    size_t max_batch;   /* spans in one request */
    size_t max_waiting; /* spans in the store */

    char *resource;      /* the attributes of this process, as a JSON object */
    double sample_ratio; /* of jobs that are traced */
    bool captures_content;
};

/* Sets *settings to NULL if traces are off. An error never quotes a URL or a header. */
int otel_settings_read(struct otel_settings **settings, struct error *err);
void otel_settings_free(struct otel_settings *settings);
/* Returns OTEL_EXPORTER_OTLP_TRACES_<name>, or else OTEL_EXPORTER_OTLP_<name>, or NULL. */
const char *otel_option(const char *name);
/* Makes the headers' values known secrets, even if traces are off. */
void otel_learn_secrets(void);
