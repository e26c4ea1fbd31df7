#include "actors/tools/files/file_filter.h"

#include "base/path.h"
#include "base/wildcard.h"

/* The file types have ripgrep's names, each with a space on both sides. */
static const struct {
    const char *names, *pattern;
} types[] = {
    {" c ", "*.{c,h}"},
    {" cpp ", "*.{cpp,cc,cxx,C,hpp,hh,hxx,h,H,inl}"},
    {" cs csharp ", "*.cs"},
    {" css ", "*.{css,scss}"},
    {" cmake ", "{*.cmake,CMakeLists.txt}"},
    {" dart ", "*.dart"},
    {" docker ", "*Dockerfile*"},
    {" elixir ", "*.{ex,exs,eex,heex}"},
    {" go ", "*.go"},
    {" h ", "*.{h,hh,hpp}"},
    {" haskell ", "*.{hs,lhs}"},
    {" html ", "*.{html,htm,ejs}"},
    {" java ", "*.{java,jsp,properties}"},
    {" js javascript ", "*.{js,jsx,cjs,mjs,vue}"},
    {" json ", "*.json"},
    {" kotlin ", "*.{kt,kts}"},
    {" lua ", "*.lua"},
    {" make ", "{[Mm]akefile,[Mm]akefile.*,GNUmakefile,*.mk,*.mak}"},
    {" md markdown ", "*.{md,mdx,markdown}"},
    {" perl ", "*.{pl,pm,t}"},
    {" php ", "*.{php,phtml}"},
    {" proto protobuf ", "*.proto"},
    {" py python ", "*.{py,pyi}"},
    {" rb ruby ", "{*.rb,*.gemspec,*.rake,Gemfile,Rakefile}"},
    {" rs rust ", "*.rs"},
    {" scala ", "*.{scala,sbt}"},
    {" sh ", "*.{sh,bash,zsh,ksh}"},
    {" sql ", "*.{sql,psql}"},
    {" swift ", "*.swift"},
    {" tf ", "*.{tf,tfvars}"},
    {" toml ", "*.toml"},
    {" ts typescript ", "*.{ts,tsx,cts,mts}"},
    {" txt ", "*.txt"},
    {" xml ", "*.{xml,xsd,xsl,xslt}"},
    {" yaml ", "*.{yaml,yml}"},
    {" zig ", "*.zig"},
};

static int add_type(struct file_filter *filter, const char *type, struct error *err)
{
    char *word = xformat(" %s ", type);
    for (size_t i = 0; i < COUNT(types); i++)
        if (strstr(types[i].names, word))
            wildcard_expand(&filter->of_type, types[i].pattern);
    free(word);
    if (filter->of_type.count)
        return 0;
    return error_set(err, ERR_USAGE, "Give glob instead, such as *.py.", "unknown type \"%.100s\"",
                     type);
}

static void add_glob(struct file_filter *filter, const char *glob)
{
    struct list *list = *glob == '!' ? &filter->excluded : &filter->included;
    glob += *glob == '!';
    glob += starts_with(glob, "./") ? 2 : 0;
    if (*glob)
        wildcard_expand(list, glob);
}

/* A space or a comma may separate patterns or be part of a name, so both readings are added. */
static void add_globs(struct file_filter *filter, const char *globs)
{
    int depth = 0;
    const char *start = globs;
    for (const char *at = globs;; at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at && (depth > 0 || !strchr(" ,", *at)))
            continue;
        char *glob = xmemdup(start, (size_t)(at - start));
        add_glob(filter, glob);
        free(glob);
        if (!*at)
            break;
        start = at + 1;
    }
    if (start != globs)
        add_glob(filter, globs);
}

int file_filter_init(struct file_filter *filter, const cJSON *arguments, struct error *err)
{
    const char *type = json_string(arguments, "type", "");
    add_globs(filter, json_string(arguments, "glob", ""));
    return *type ? add_type(filter, type, err) : 0;
}

static bool matches_any(const struct list *globs, const char *folder, const char *path)
{
    const char *inside = *folder ? path_inside(path, folder) : NULL;
    for (size_t i = 0; i < globs->count; i++) {
        const char *glob = globs->items[i];
        if (wildcard_match(glob, strchr(glob, '/') ? path : path_name(path)) ||
            (inside && wildcard_match(glob, inside)))
            return true;
    }
    return false;
}

/* As in ripgrep, excluding a folder excludes everything in it. */
static bool is_excluded(const struct file_filter *filter, const char *folder, const char *path)
{
    char *part = xstrdup(path);
    bool excluded = matches_any(&filter->excluded, folder, part);
    for (char *slash; !excluded && (slash = strrchr(part + strlen(folder), '/')) &&
                      slash > part + strlen(folder);) {
        slash[1] = '\0';
        excluded = matches_any(&filter->excluded, folder, part);
        *slash = '\0';
        excluded |= matches_any(&filter->excluded, folder, part);
    }
    free(part);
    return excluded;
}

bool file_filter_passes(const struct file_filter *filter, const char *folder, const char *path)
{
    return (!filter->included.count || matches_any(&filter->included, folder, path)) &&
           (!filter->of_type.count || matches_any(&filter->of_type, folder, path)) &&
           (!filter->excluded.count || !is_excluded(filter, folder, path));
}

void file_filter_release(struct file_filter *filter)
{
    list_release(&filter->included);
    list_release(&filter->excluded);
    list_release(&filter->of_type);
}
