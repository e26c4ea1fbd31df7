/* Where a URL leads, and whether a list of hosts in the config has that place. */
#pragma once
#include "base/json.h"

struct url_place {
    char host[256];
    int port;
    bool is_secure, has_login;
};

/* False unless it is an http or https URL. */
bool url_place_parse(struct url_place *place, const char *url);
/* An item is a name or *.domain, with :PORT unless that is the usual one for the scheme. */
bool url_place_is_among(const struct url_place *place, const cJSON *hosts);
