/* Models often call tools by the names and argument shapes that they learned in other harnesses.
 * This module converts each such call to the tool's own form, before the policy or the tool sees
 * it, or refuses it with an error that names the argument.
 *
 * aliases.json has these members for each kind of tool:
 *   names       other names of the tool, each with the arguments that it implies
 *   aliases     other names of arguments, also inside the objects of a list
 *   properties  arguments that work but are not advertised, to keep requests small
 *   ignored     arguments that have no effect, and are dropped
 *   only        arguments that are accepted only with the values that describe the default */
#pragma once
#include "base/json.h"

/* Returns the entry of `tools` that a call by this name refers to, or NULL. */
const cJSON *tool_find(const cJSON *tools, const char *name);
/* Fills `err` for a name that tool_find does not know. */
void tool_explain_unknown(const cJSON *tools, const char *name, struct error *err);
/* Parses the arguments of a logged call, and adds those that its name implies. */
cJSON *tool_parse_arguments(const cJSON *settings, const cJSON *call);
/* Normalizes the arguments in place, fills in defaults, and checks them against `schema`, or
 * against the tool's definition if `schema` is NULL. */
int tool_check_arguments(const cJSON *settings, const cJSON *schema, cJSON *arguments,
                         struct error *err);
/* Sets "additionalProperties": false on each object in `schema` that lists its properties and does
 * not set it already. */
void tool_close_schema(cJSON *schema);
/* For a tool's `normalize` function: sets the argument `name`, which the argument `source` implies.
 * Takes ownership of `value`. Fails if the call already has a different value. */
int tool_imply_argument(cJSON *arguments, const char *name, cJSON *value, const char *source,
                        struct error *err);
