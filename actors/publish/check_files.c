/* Finds the changed files that are part of the job's own check: the scripts that its commands name,
 * the files that their build tools read, and whatever those name in turn. It is a heuristic that
 * reads words; nothing is run or traced. */
#include "actors/publish/internal.h"
#include "base/ignore.h"
#include "base/log.h"
#include "base/path.h"

#define SEPARATORS " \t\r\n;&|()<>\"'`=,:{}[]@"
#define MAX_READ_FILES 200

/* Each row has program names, with a space around each, and patterns for the files that tell those
 * programs what to run. */
static const struct {
    const char *programs, *files;
} runners[] = {{" make gmake MAKE ", "Makefile makefile GNUmakefile *.mk"},
               {" npm npx yarn pnpm bun ", "package.json"},
               {" jest vitest mocha playwright ",
                "jest.config.* vitest.config.* .mocharc* playwright.config.*"},
               {" pytest ", "conftest.py pytest.ini pyproject.toml setup.cfg tox.ini"},
               {" tox nox ", "tox.ini noxfile.py pyproject.toml"},
               {" uv poetry hatch pdm ", "pyproject.toml"},
               {" cargo ", "Cargo.toml build.rs **/.cargo/config*"},
               {" go ", "go.mod go.work"},
               {" mvn mvnw ", "pom.xml .mvn"},
               {" gradle gradlew ", "*.gradle *.gradle.kts"},
               {" cmake ctest ", "CMakeLists.txt CMakePresets.json *.cmake"},
               {" meson ninja ", "meson.build build.ninja"},
               {" bazel bazelisk ", "BUILD BUILD.bazel .bazelrc"},
               {" just ", "justfile Justfile .justfile"},
               {" task ", "Taskfile.y*ml"},
               {" rake rspec ", "Rakefile .rspec"},
               {" composer phpunit ", "composer.json phpunit.xml*"},
               {" deno ", "deno.json*"},
               {" mix ", "mix.exs"},
               {" dotnet ", "*.csproj *.sln"},
               {" pre-commit ", ".pre-commit-config.yaml"}};
static const char interpreters[] = " sh bash dash zsh source python python3 node ruby perl php ";
static const char script_extensions[] = " .sh .bash .mk ";

struct search {
    const struct view *view;
    struct blobs *blobs;
    struct ignore patterns;
    struct list texts; /* the commands, then the files that they run */
    struct map words, found;
};

static bool has_word(const char *words, const char *word)
{
    char *spaced = xformat(" %s ", word ? word : "");
    bool has = strstr(words, spaced);
    free(spaced);
    return has;
}

static void add_file(struct search *s, const char *path)
{
    struct buf text = {0};
    struct error err;
    if (!map_add(&s->found, path))
        return;
    char *real = view_resolve(s->view, s->blobs, &(struct list){0}, path, &err);
    const struct entry *file = real ? view_find(s->view, real) : NULL;
    if (real)
        map_add(&s->found, real);
    if (!real)
        log_failure(LOG_DEBUG, &err, "cannot resolve a script of the check");
    if (file && file->size < MIB && s->texts.count < MAX_READ_FILES) {
        if (s->blobs->get(s->blobs, &file->hash, &text, &err) == 0)
            list_add(&s->texts, buf_text(&text));
        else
            log_failure(LOG_WARN, &err, "cannot read the check's script %s", real);
    }
    buf_release(&text);
    free(real);
}

static void add_runner(struct search *s, const char *program)
{
    for (size_t i = 0; i < COUNT(runners); i++) {
        struct list names = {0};
        if (has_word(runners[i].programs, program) && map_add(&s->words, runners[i].programs))
            list_split(&names, runners[i].files, ' ');
        for (size_t n = 0; n < names.count; n++) {
            ignore_add(&s->patterns, "", names.items[n]);
            if (view_find(s->view, names.items[n]))
                add_file(s, names.items[n]);
        }
        list_release(&names);
    }
}

static bool ends_with_path(const char *path, const char *word)
{
    size_t size = strlen(path), tail = strlen(word);
    return ends_with(path, word) && (size == tail || path[size - tail - 1] == '/');
}

/* The working folder is unknown, so a changed file counts if its path ends in the word. */
static void add_script(struct search *s, const char *word, bool is_run)
{
    const char *path = word;
    if (starts_with(path, "/workspace/"))
        path += strlen("/workspace/");
    else if (*path == '$' && strchr(path, '/'))
        path = strchr(path, '/');
    while (starts_with(path, "./") || starts_with(path, "../") || *path == '/')
        path = strchr(path, '/') + 1;
    const struct entry *file = view_find(s->view, path);
    is_run |= has_word(script_extensions, strrchr(path, '.')) || starts_with(word, "./");
    if (file && (is_run || file->mode != MODE_FILE))
        add_file(s, path);
    for (size_t i = 0; *path && i < tree_count(s->view->changes); i++) {
        const struct entry *change = tree_at(s->view->changes, i);
        if ((is_run || change->mode == MODE_EXEC) && ends_with_path(change->path, path))
            add_file(s, change->path);
    }
}

/* `python -m NAME` looks in the working folder first. */
static void add_python_module(struct search *s, const char *name)
{
    static const char *const endings[] = {".py", "/__main__.py", "/__init__.py"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        char *path = xformat("%s%s", name, endings[i]);
        add_script(s, path, true);
        free(path);
    }
}

static bool starts_command(const char *text, const char *at)
{
    while (at > text && strchr(" \t", at[-1]))
        at--;
    return at == text || strchr("\n;&|(@", at[-1]);
}

static void read_words(struct search *s, const char *text)
{
    bool is_run = false, is_module = false;
    for (const char *at = text + strspn(text, SEPARATORS); *at; at += strspn(at, SEPARATORS)) {
        char *word = xmemdup(at, strcspn(at, SEPARATORS));
        if (is_module)
            add_python_module(s, word);
        is_module = streq(word, "-m");
        if (*word != '-') {
            if (map_add(&s->words, word) || is_run) {
                add_runner(s, path_name(word));
                add_script(s, word, is_run);
            }
            is_run = has_word(interpreters, path_name(word)) ||
                     (streq(word, ".") && starts_command(text, at));
        }
        at += strlen(word);
        free(word);
    }
}

void check_files_changed(const struct publish_context *p, struct list *paths)
{
    struct search s = {.view = &p->job->whole, .blobs = &p->request->store->blobs};
    list_extend(&s.texts, &p->state.check_commands);
    for (size_t i = 0; i < s.texts.count; i++)
        read_words(&s, s.texts.items[i]);
    for (size_t i = 0; i < tree_count(s.view->changes); i++) {
        const char *path = tree_at(s.view->changes, i)->path;
        if (map_get(&s.found, path) || ignore_covers(&s.patterns, path))
            list_add(paths, path);
    }
    ignore_release(&s.patterns);
    list_release(&s.texts);
    map_release(&s.words, NULL);
    map_release(&s.found, NULL);
}
