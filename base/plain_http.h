/* Checks that credentials go over unencrypted HTTP only to this machine. */
#pragma once
#include "base/error.h"

/* Whether it is an http:// URL of this machine. Such a request must not go through a proxy. */
bool plain_http_is_local(const char *url);
/* Whether it is any other http:// URL. */
bool plain_http_is_remote(const char *url);
/* Whether the URL has a user name or a password. */
bool url_has_login(const char *url);
/* Fails if sending `what` to the URL would expose it. The error never quotes the URL's login. */
int plain_http_check(const char *url, const char *what, const char *remedy, struct error *err);
