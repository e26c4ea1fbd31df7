/* Extracts a URL's host and port, and matches them against the config's host rules. */
#pragma once
#include "config/hosts.h"

struct url_host {
    char host[MAX_HOST]; /* normalized */
    int port;
    bool is_secure, has_login;
};

/* Whether a "headers" object has a secret, or plain text under a name such as Authorization. */
bool headers_have_credential(const cJSON *headers);

/* Returns false unless it is a valid http or https URL. */
bool url_host_parse(struct url_host *target, const char *url);
bool url_host_is_among(const struct url_host *target, const cJSON *hosts);
/* Whether the secret's "hosts" allow sending it here. Without TLS, the host must also be loopback
 * or be listed as http://name. */
bool url_host_may_have(const struct url_host *target, const cJSON *secret);
