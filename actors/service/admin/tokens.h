#pragma once
#include "actors/service/service.h"
#include "store/tokens.h"

/* Fills in a token for token->user from the parameters "days" and "label". */
int call_read_new_token(const struct service_call *call, struct new_token *token,
                        struct error *err);
