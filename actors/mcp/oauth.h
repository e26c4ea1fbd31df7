/* The access tokens of a vault's "mcp_oauth" and "static_bearer" credentials. These functions
 * block. `origin` has the rules for the token endpoint. */
#pragma once
#include "actors/broker/outbound.h"
#include "store/vaults.h"

/* Returns the token to send, which is refreshed first if it is about to expire. */
char *oauth_token(const struct outbound_origin *origin, struct object *credential,
                  struct error *err);
bool oauth_can_refresh(const struct object *credential);
/* Returns a token other than `rejected`: one that was stored meanwhile, or else a refreshed one. It
 * fails with ERR_DENIED if there is none. `credential` is read again. `exchange` starts zeroed, and
 * gets the token endpoint's reply, if there was one. */
char *oauth_replace_token(const struct outbound_origin *origin, struct object *credential,
                          const char *rejected, struct outbound_request *exchange,
                          struct error *err);
/* Overwrites all of the credential's secrets in `text`. */
void oauth_redact(struct store *store, const struct object *credential, struct buf *text);
