/* Checks a value against the part of JSON Schema that reins uses: type, enum, properties, required,
 * additionalProperties, items, minItems, maxItems, minLength, maxLength, minimum, exclusiveMinimum,
 * maximum, $ref into $defs, and anyOf, whose choices are told apart by type or by an object's
 * "type" member. A schema with "unsupported" refuses any value, with that text as the remedy. Null
 * counts as absent. The error names the key's path and the nearest valid name. */
#pragma once
#include "base/json.h"

/* Also requires every number to fit a 64-bit integer. */
int schema_check(const cJSON *schema, const cJSON *value, struct error *err);
/* Allows numbers of any size, since a tool's arguments may hold large ids. */
int schema_check_arguments(const cJSON *schema, const cJSON *value, struct error *err);
/* Like schema_check, against one member of a "$defs" object. */
int schema_check_named(const cJSON *definitions, const char *name, const cJSON *value,
                       struct error *err);
/* Fills `err` for a name that is not among `known`, and suggests the closest one. `what` is a noun
 * such as "tool" or "key". Returns -1. */
int schema_unknown(struct error *err, const char *what, const char *name, const struct list *known);
/* Adds the names of an object's members. */
void schema_keys(const cJSON *object, struct list *keys);
