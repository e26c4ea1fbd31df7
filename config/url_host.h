/* Where a URL leads, and whether a list of hosts in the config has that place. */
#pragma once
#include "config/hosts.h"

struct url_host {
    char host[MAX_HOST]; /* normalised */
    int port;
    bool is_secure, has_login;
};

/* Whether "headers" in the config has a secret, or a text under a name such as Authorization. */
bool headers_have_credential(const cJSON *headers);

/* False unless it is an http or https URL. */
bool url_host_parse(struct url_host *place, const char *url);
bool url_host_is_among(const struct url_host *place, const cJSON *hosts);
/* The same for a secret's "hosts": without TLS, only loopback and those written as http://name. */
bool url_host_may_have(const struct url_host *place, const cJSON *secret);
