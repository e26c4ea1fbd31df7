#include "cli/mcp/projects.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/schema.h"
#include "cli/client/client.h"
#include "overlay/git/worktree.h"
#include "store/job/spec.h"

#define MAX_NAMED 100

static bool has_server(const struct mcp_projects *projects)
{
    return projects->arguments->client->server;
}

static int add_root(struct mcp_projects *projects, const char *folder, struct error *err)
{
    struct job_spec spec = {0};
    int result = spec_set_folder(&spec, folder, NULL, err);
    if (result == 0)
        list_add(&projects->roots, spec.folder);
    job_spec_release(&spec);
    return result;
}

/* A desktop program starts its servers in the home folder or in "/", which gives no root. */
static void add_default_root(struct mcp_projects *projects)
{
    struct error why_not;
    char *here = realpath(".", NULL);
    struct job_spec spec = {.folder = here ? worktree_default_project(here) : NULL};
    if (spec.folder && spec_refuse_home(&spec, &why_not) == 0)
        list_add(&projects->roots, spec.folder);
    job_spec_release(&spec);
    free(here);
}

static int add_configured(struct mcp_projects *projects, struct error *err)
{
    struct context *context = &projects->arguments->client->context;
    if (context_load_config(context, NULL, err) < 0)
        return -1;
    schema_keys(json_get(context->config.root, "projects"), &projects->names);
    for (size_t i = 0; i < projects->names.count; i++) {
        struct job_spec spec = {0};
        struct error later; /* start_job reports it */
        char *clone_url = NULL;
        if (!spec_set_project(&spec, &context->config, projects->names.items[i], NULL, &clone_url,
                              &later))
            list_add(&projects->labels, job_spec_project_label(&spec));
        job_spec_release(&spec);
        free(clone_url);
    }
    return 0;
}

static char *make_help(const struct mcp_projects *projects)
{
    struct buf help = {0};
    if (projects->roots.count) {
        buf_printf(&help, "The default is %s. It can be the path of a project's folder within ",
                   projects->roots.items[0]);
        list_join(&help, &projects->roots, MAX_NAMED);
        buf_puts(&help, ".");
    } else {
        buf_puts(&help, "No folder can be used until the user adds -C DIR to `reins mcp`.");
    }
    if (has_server(projects))
        buf_puts(&help, " A name with no slash is one of the server's projects.");
    if (projects->names.count) {
        buf_puts(&help, " These projects can be named: ");
        list_join(&help, &projects->names, MAX_NAMED);
        buf_puts(&help, ".");
    }
    return buf_detach(&help);
}

int mcp_projects_init(struct mcp_projects *projects, const struct arguments *arguments,
                      struct error *err)
{
    const struct list *given = flag_list(arguments, "-C");
    *projects = (struct mcp_projects){.arguments = arguments};
    for (size_t i = 0; i < given->count; i++)
        if (add_root(projects, given->items[i], err) < 0)
            return -1;
    if (!given->count)
        add_default_root(projects);
    if (!has_server(projects) && add_configured(projects, err) < 0)
        return -1;
    projects->help = make_help(projects);
    return 0;
}

void mcp_projects_release(struct mcp_projects *projects)
{
    list_release(&projects->roots);
    list_release(&projects->names);
    list_release(&projects->labels);
    free(projects->help);
}

/* Returns the innermost root that holds the path, or NULL. Hidden folders, such as .git and .ssh,
 * are not projects. */
static const char *root_of(const struct mcp_projects *projects, const char *path)
{
    const char *found = NULL;
    for (size_t i = 0; i < projects->roots.count; i++) {
        const char *root = projects->roots.items[i], *inside = path_inside(path, root);
        if (inside && *inside != '.' && !strstr(inside, "/.") &&
            strlen(root) > strlen(or_empty(found)))
            found = root;
    }
    return found;
}

/* A folder in a repository stands for all of it that lies within the root. As a project of its own,
 * an ignored or hidden folder would escape the rules that keep it from a job. */
static char *project_of(const char *folder, const char *root)
{
    char *top = worktree_find_top(folder);
    if (!top || !path_inside(top, root))
        string_set(&top, top ? root : folder);
    return top;
}

/* The error is the same for a path that does not exist, so that it tells nothing about others. */
static int set_folder(const struct mcp_projects *projects, const char *given, cJSON *params,
                      struct error *err)
{
    struct stat status;
    char *absolute = path_absolute(projects->roots.count ? projects->roots.items[0] : NULL, given);
    char *real = realpath(absolute, NULL);
    bool is_folder = real && stat(real, &status) == 0 && S_ISDIR(status.st_mode);
    const char *root = is_folder ? root_of(projects, real) : NULL;
    if (root) {
        char *folder = project_of(real, root);
        json_set_string(params, "folder", folder);
        cJSON_DeleteItemFromObjectCaseSensitive(params, "project");
        free(folder);
    } else {
        error_fill(err, ERR_DENIED, projects->help, "\"%.200s\" is not a project that you may use",
                   given);
    }
    free(absolute);
    free(real);
    return root ? 0 : -1;
}

static bool is_name(const struct mcp_projects *projects, const char *given)
{
    if (has_server(projects))
        return *given != '.' && !strchr(given, '/');
    return list_has(&projects->names, given);
}

int mcp_projects_resolve(const struct mcp_projects *projects, cJSON *params, struct error *err)
{
    const char *agent = flag_text(projects->arguments, "--agent");
    if (agent && !streq(json_string(params, "agent", agent), agent))
        return error_set(err, ERR_DENIED, "Leave out \"agent\".",
                         "the user allows only the agent \"%.100s\"", agent);
    if (agent)
        json_set_string(params, "agent", agent);
    const char *given = json_string(params, "project", ".");
    if (!json_get(params, "project") && !projects->roots.count)
        return error_set(err, ERR_USAGE, projects->help, "there is no default project");
    return is_name(projects, given) ? 0 : set_folder(projects, given, params, err);
}

bool mcp_projects_has_job(const struct mcp_projects *projects, const cJSON *job)
{
    const char *label = json_string(job, "project", "");
    if (has_server(projects))
        return true;
    /* A server's job on this state folder is its owner's, whatever its project is called. */
    if (json_get(job, "owner"))
        return false;
    return list_has(&projects->labels, label) || (*label == '/' && root_of(projects, label));
}
