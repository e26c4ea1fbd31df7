#include "cli/eval/swebench/package.h"

#include <unistd.h>

#include "base/embed.h"
#include "base/path.h"
#include "base/spawner.h"

#define TIMEOUT_S 120

EMBED(embedded_swebench_grader, "cli/eval/swebench/grader.py");
const char *const swebench_grader_source = embedded_swebench_grader;

/* pipx and uv put only a link to the `swebench` command on PATH, and not its Python. */
static void add_python_of_command(struct list *pythons, const char *folder)
{
    char *command = path_join(folder, "swebench"), *real = realpath(command, NULL);
    char *home = real ? path_parent(real) : NULL;
    char *python = home ? path_join(home, "python3") : NULL;
    if (python && *folder == '/' && access(python, X_OK) == 0)
        list_add_once(pythons, python);
    free(command);
    free(real);
    free(home);
    free(python);
}

/* Python would import from its working folder, so that is not the user's. */
static cJSON *ask(const char *python, struct error *err)
{
    struct list argv = {0};
    struct spawn_io io = {.timeout_s = TIMEOUT_S};
    list_add_all(&argv, python, "-c", swebench_grader_source, "pack", NULL);
    struct spawn spawn = {.argv = &argv, .inherit_env = true, .folder = "/"};
    bool has_run = spawn_and_wait(&spawn, &io, err) == 0;
    cJSON *package = has_run ? json_parse(buf_text(&io.output), io.output.size) : NULL;
    if (has_run && !json_get(package, "modules")) {
        error_fill(err, ERR_USAGE, NULL, "%s", json_string(package, "error", "it gave no answer"));
        cJSON_Delete(package);
        package = NULL;
    }
    spawn_io_release(&io);
    list_release(&argv);
    return package;
}

cJSON *swebench_package_find(struct error *err)
{
    struct list pythons = {0}, folders = {0};
    cJSON *package = NULL;
    list_add(&pythons, "python3");
    list_split(&folders, or_empty(getenv("PATH")), ':');
    for (size_t i = 0; i < folders.count; i++)
        add_python_of_command(&pythons, folders.items[i]);
    for (size_t i = 0; !package && i < pythons.count; i++)
        package = ask(pythons.items[i], err);
    if (!package) {
        error_context(err, "a SWE-bench row is graded by the Python package swebench 5");
        error_remedy(err, "Run `pip install --no-deps swebench==5.0.2` on this machine, or add "
                          "\"grade\" to the line.");
    }
    list_release(&pythons);
    list_release(&folders);
    return package;
}
