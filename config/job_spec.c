#include "config/job_spec.h"

#include <stddef.h>

enum field_type { FIELD_TEXT, FIELD_LIST, FIELD_JSON, FIELD_COUNT, FIELD_NUMBER, FIELD_FLAG };

#define FIELD(name, type)                                                                          \
    {                                                                                              \
#name, type, offsetof(struct job_spec, name)                                               \
    }

static const struct field {
    const char *key;
    enum field_type type;
    size_t offset;
} fields[] = {
    FIELD(task, FIELD_TEXT),          FIELD(instructions, FIELD_TEXT),
    FIELD(agent, FIELD_TEXT),         FIELD(first_agent, FIELD_TEXT),
    FIELD(model, FIELD_TEXT),         FIELD(model_name, FIELD_TEXT),
    FIELD(effort, FIELD_TEXT),        {"project", FIELD_TEXT, offsetof(struct job_spec, folder)},
    FIELD(repo, FIELD_TEXT),          FIELD(ref, FIELD_TEXT),
    FIELD(ref_of_folder, FIELD_TEXT), FIELD(tree, FIELD_TEXT),
    FIELD(commit, FIELD_TEXT),        FIELD(project_name, FIELD_TEXT),
    FIELD(project_entry, FIELD_TEXT), FIELD(start, FIELD_TEXT),
    FIELD(after, FIELD_TEXT),         FIELD(vm, FIELD_TEXT),
    FIELD(setup, FIELD_TEXT),         FIELD(image, FIELD_TEXT),
    FIELD(check, FIELD_TEXT),         FIELD(extra_check, FIELD_TEXT),
    FIELD(owner, FIELD_TEXT),         FIELD(account, FIELD_TEXT),
    FIELD(config, FIELD_TEXT),        FIELD(out, FIELD_TEXT),
    FIELD(fingerprint, FIELD_TEXT),   FIELD(parent, FIELD_TEXT),
    FIELD(include, FIELD_LIST),       FIELD(hide, FIELD_LIST),
    FIELD(mounts, FIELD_LIST),        FIELD(allow, FIELD_LIST),
    FIELD(checks, FIELD_LIST),        FIELD(images, FIELD_JSON),
    FIELD(repos, FIELD_JSON),         FIELD(rubric, FIELD_JSON),
    FIELD(upload, FIELD_JSON),        FIELD(env, FIELD_JSON),
    FIELD(publish, FIELD_JSON),       FIELD(requested_by, FIELD_JSON),
    FIELD(settings, FIELD_JSON),      FIELD(definition, FIELD_JSON),
    FIELD(trial, FIELD_JSON),         FIELD(tries, FIELD_COUNT),
    FIELD(attempt, FIELD_COUNT),      FIELD(number, FIELD_COUNT),
    FIELD(depth, FIELD_COUNT),        FIELD(usd, FIELD_NUMBER),
    FIELD(personal, FIELD_FLAG),      FIELD(batch, FIELD_FLAG),
    FIELD(is_grader, FIELD_FLAG),
};

static void read_field(const struct field *field, const cJSON *json, void *value)
{
    switch (field->type) {
    case FIELD_TEXT:
        *(char **)value = xstrdup(json_string(json, field->key, NULL));
        break;
    case FIELD_LIST:
        json_strings(json_get(json, field->key), value);
        break;
    case FIELD_JSON:
        *(cJSON **)value = cJSON_Duplicate(json_get(json, field->key), true);
        break;
    case FIELD_COUNT:
        *(int64_t *)value = json_count(json, field->key, 0);
        break;
    case FIELD_NUMBER:
        *(double *)value = json_number(json, field->key, 0);
        break;
    case FIELD_FLAG:
        *(bool *)value = json_bool(json, field->key, false);
        break;
    }
}

/* A field that is empty or zero is left out. */
static void write_field(const struct field *field, const void *value, cJSON *json)
{
    switch (field->type) {
    case FIELD_TEXT:
        if (*(char *const *)value)
            json_set_string(json, field->key, *(char *const *)value);
        break;
    case FIELD_LIST:
        if (((const struct list *)value)->count)
            json_set_strings(json, field->key, value);
        break;
    case FIELD_JSON:
        if (*(cJSON *const *)value)
            json_set(json, field->key, cJSON_Duplicate(*(cJSON *const *)value, true));
        break;
    case FIELD_COUNT:
        if (*(const int64_t *)value)
            json_set_number(json, field->key, (double)*(const int64_t *)value);
        break;
    case FIELD_NUMBER:
        if (*(const double *)value != 0)
            json_set_number(json, field->key, *(const double *)value);
        break;
    case FIELD_FLAG:
        if (*(const bool *)value)
            json_set_bool(json, field->key, true);
        break;
    }
}

void job_spec_from_json(struct job_spec *spec, const cJSON *json)
{
    *spec = (struct job_spec){0};
    for (size_t i = 0; i < COUNT(fields); i++)
        read_field(&fields[i], json, (char *)spec + fields[i].offset);
}

cJSON *job_spec_to_json(const struct job_spec *spec)
{
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(fields); i++)
        write_field(&fields[i], (const char *)spec + fields[i].offset, json);
    return json;
}

void job_spec_copy(struct job_spec *spec, const struct job_spec *from)
{
    cJSON *json = job_spec_to_json(from);
    job_spec_from_json(spec, json);
    cJSON_Delete(json);
}

void job_spec_release(struct job_spec *spec)
{
    for (size_t i = 0; i < COUNT(fields); i++) {
        void *value = (char *)spec + fields[i].offset;
        if (fields[i].type == FIELD_TEXT)
            free(*(char **)value);
        else if (fields[i].type == FIELD_LIST)
            list_release(value);
        else if (fields[i].type == FIELD_JSON)
            cJSON_Delete(*(cJSON **)value);
    }
    *spec = (struct job_spec){0};
}

struct job_spec *job_spec_duplicate(const struct job_spec *spec)
{
    if (!spec)
        return NULL;
    struct job_spec *copy = NEW(struct job_spec);
    job_spec_copy(copy, spec);
    return copy;
}

void job_spec_free(struct job_spec *spec)
{
    if (spec)
        job_spec_release(spec);
    free(spec);
}

char *job_spec_to_text(const struct job_spec *spec)
{
    cJSON *json = job_spec_to_json(spec);
    char *text = json_text(json);
    cJSON_Delete(json);
    return text;
}

struct job_spec *job_spec_from_text(const char *text)
{
    struct job_spec *spec = NEW(struct job_spec);
    cJSON *json = json_parse_text(text);
    job_spec_from_json(spec, json);
    cJSON_Delete(json);
    return spec;
}

const char *job_spec_agent(const struct job_spec *spec)
{
    return spec->agent ? spec->agent : "default";
}

const cJSON *job_spec_repos(const struct job_spec *spec)
{
    return spec->repos ? spec->repos : json_get(spec->definition, "repos");
}

bool job_spec_has_project(const struct job_spec *spec)
{
    return spec->folder || spec->repo || spec->tree || job_spec_repos(spec);
}

const char *job_spec_user_folder(const struct job_spec *spec)
{
    return spec->folder ? spec->folder : spec->ref_of_folder;
}

const char *job_spec_project_label(const struct job_spec *spec)
{
    if (spec->project_name)
        return spec->project_name;
    return spec->folder ? spec->folder : spec->repo;
}

const char *job_spec_project_entry(const struct job_spec *spec)
{
    if (spec->project_entry)
        return spec->project_entry;
    return spec->tree ? NULL : spec->project_name;
}

char *job_spec_include_rules(const struct job_spec *spec)
{
    struct buf rules = {0};
    for (size_t i = 0; i < spec->include.count; i++) {
        const char *pattern = spec->include.items[i];
        buf_printf(&rules, "%s\n", pattern + starts_with(pattern, "./"));
    }
    return buf_detach(&rules);
}
