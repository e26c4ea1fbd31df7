#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/command.h"
#include "config/config.h"

static int write_template(const char *path, struct error *err)
{
    if (access(path, F_OK) == 0)
        return error_set(err, ERR_USAGE, "Edit it, or name a new file with --config.",
                         "%s exists already", path);
    char *folder = path_parent(path);
    const char *text = config_template_text();
    int result = folder_make(folder, 0777, err);
    if (result == 0)
        result = file_replace(path, 0600, text, strlen(text), err);
    free(folder);
    return result;
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--schema")) {
        fputs(config_schema_text(), stdout);
        return EXIT_DONE;
    }
    const char *given = flag_or_variable(arguments, "--config", "REINS_CONFIG");
    char *path = given ? path_absolute(NULL, given) : config_default_path();
    int code = write_template(path, err);
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "config", path);
    if (code == 0 && wants_json(arguments))
        print_json(result);
    else if (code == 0)
        print_text(stdout, "Wrote %s\nEdit it, then test it with `reins check`.\n", path);
    cJSON_Delete(result);
    free(path);
    return code;
}

static const struct flag flags[] = {{"--schema", NULL, "print the config's JSON Schema instead"},
                                    {0}};

const struct command init_command = {"init", "",         "Write a config with comments", 0, 0,
                                     flags,  .run = run, .scope = WORKS_ON_FILES};
