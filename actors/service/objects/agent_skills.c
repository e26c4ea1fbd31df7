/* The skills that an agent names. */
#include "actors/service/objects/skills.h"

static int find_version(const struct service_call *call, const cJSON *skill, struct object *version,
                        struct error *err)
{
    const char *id = json_string(skill, "skill_id", "");
    bool is_custom = streq(json_string(skill, "type", ""), "custom");
    if (is_custom == shared_skill_is_meant(id))
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no %s skill \"%.100s\"",
                         json_string(skill, "type", ""), id);
    return skill_find_version(call, id, json_string(skill, "version", LATEST_VERSION), version,
                              err);
}

static int complete(const struct service_call *call, cJSON *skill, bool pins, struct map *names,
                    struct error *err)
{
    struct object version = {0};
    int result = find_version(call, skill, &version, err);
    const char *name = json_string(version.data, "name", "");
    if (result == 0 && !map_add(names, name))
        result =
            error_set(err, ERR_USAGE, "Leave one out.", "two skills have the name \"%s\"", name);
    if (result == 0 && pins)
        json_set_string(skill, "version", version.id);
    object_set_default(skill, "version", "\"" LATEST_VERSION "\"");
    object_release(&version);
    return result;
}

int agent_skills_complete(const struct service_call *call, cJSON *agent, bool pins,
                          struct error *err)
{
    struct map names = {0};
    cJSON *skill;
    int result = 0;
    cJSON_ArrayForEach(skill, json_get(agent, "skills"))
        if (result == 0)
            result = complete(call, skill, pins, &names, err);
    map_release(&names, NULL);
    return result;
}

/* A skill that has been deleted since the session began is left out. */
int agent_skills_define(const struct service_call *call, const cJSON *agent, cJSON *definition,
                        struct error *err)
{
    cJSON *defined = json_set(definition, "skills", cJSON_CreateArray());
    const cJSON *skill;
    cJSON_ArrayForEach(skill, json_get(agent, "skills")) {
        struct object version = {0};
        if (find_version(call, skill, &version, err) == 0) {
            cJSON *item = json_push(defined);
            object_copy_given(item, version.data, "name");
            json_set_string(item, "version",
                            shared_skill_is_meant(version.parent) ? NULL : version.id);
        } else if (err->kind != ERR_NOT_FOUND) {
            return -1;
        }
        object_release(&version);
    }
    return 0;
}
