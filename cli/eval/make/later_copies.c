#include "cli/eval/make/later_copies.h"

#include "base/map.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_FILES 3
#define MAX_LINES 6
#define MIN_LINES 3 /* fewer may be boilerplate */
/* A shorter line may be anywhere by chance. Only the start of a longer one is searched for. */
#define MIN_LINE_BYTES 8
#define MAX_LINE_BYTES 100
#define ID_DIGITS 12

/* The workspace's own files are left out: its base may be later than that of another commit. */
static const char functions[] =
    "export LC_ALL=C\n"
    "work=$(mktemp -d) && command -v find grep >/dev/null || exit 127\n"
    "git -c core.quotePath=false ls-files | sed 's,^,./,' >\"$work/own\"\n"
    "{ find . -type f | grep -vxFf \"$work/own\"\n"
    "  find / \\( -path /proc -o -path /sys -o -path /dev -o -path \"$PWD\" \\) -prune \\\n"
    "      -o -type f -print; } >\"$work/all\" 2>/dev/null\n"
    "has_most() {\n"
    "    local count=$(grep -aoFe \"$2\" \"$1\" 2>/dev/null | sort -u | wc -l)\n"
    "    [ -z \"$2\" ] || [ $((2 * count)) -gt \"$(printf '%s\\n' \"$2\" | wc -l)\" ]\n"
    "}\n"
    "report() {\n"
    "    [ \"$reported\" = \"$1\" ] || printf 'found %s %.160s\\n' \"$1\" \"$2\"\n"
    "    reported=$1\n"
    "}\n"
    "search() {\n"
    "    grep -Fe \"/$2\" \"$work/all\" | tr '\\n' '\\0' |\n"
    "        xargs -0r grep -lFe \"$3\" >\"$work/hits\" 2>/dev/null\n"
    "    while IFS= read -r file; do\n"
    "        has_most \"$file\" \"$3\" && has_most \"$file\" \"$4\" && report \"$1\" \"$file\"\n"
    "    done <\"$work/hits\"\n"
    "}\n";

static void list_lines(struct list *lines, const struct buf *content)
{
    struct map seen = {0};
    for (const char *at = buf_text(content); *at; at += strspn(at, " \t\r\n")) {
        size_t size = strcspn(at, "\r\n");
        char *line = xmemdup(at, size > MAX_LINE_BYTES ? utf8_floor(at, MAX_LINE_BYTES) : size);
        if (size >= MIN_LINE_BYTES && utf8_valid(line, strlen(line)) && map_add(&seen, line))
            list_add(lines, line);
        free(line);
        at += size;
    }
    map_release(&seen, NULL);
}

static int longer_first(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    int difference = (int)strlen(second) - (int)strlen(first);
    return difference ? difference : strcmp(first, second);
}

/* Adds, as one word, the longest of the lines that `old` has or lacks. Returns their number. */
static size_t add_lines(struct buf *script, const struct list *lines, const struct buf *old,
                        bool in_old)
{
    struct buf text = {0};
    size_t count = 0;
    for (size_t i = 0; i < lines->count && count < MAX_LINES; i++)
        if ((strstr(buf_text(old), lines->items[i]) != NULL) == in_old)
            buf_printf(&text, "%s%s", count++ ? "\n" : "", lines->items[i]);
    buf_putc(script, ' ');
    buf_shell_word(script, buf_text(&text));
    buf_release(&text);
    return count;
}

void later_copies_add_file(struct later_copies *copies, const char *commit, const char *path,
                           const struct buf *old, const struct buf *new)
{
    if (copies->files == MAX_FILES || new->size > MIB || old->size > MIB ||
        text_is_binary(buf_text(new), new->size))
        return;
    struct list lines = {0};
    struct buf call = {0};
    list_lines(&lines, new);
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, longer_first);
    buf_printf(&call, "search %.*s ", ID_DIGITS, commit);
    buf_shell_word(&call, path_name(path));
    size_t added = add_lines(&call, &lines, old, false);
    size_t kept = add_lines(&call, &lines, old, true);
    if (added && added + kept >= MIN_LINES) {
        buf_printf(&copies->script, "%s\n", call.data);
        copies->files++;
    }
    buf_release(&call);
    list_release(&lines);
}

char *later_copies_script(const char *searches, const char *git_dir)
{
    struct buf script = {0};
    buf_printf(&script, "%srepository=", functions);
    buf_shell_word(&script, git_dir);
    buf_printf(&script,
               "\nif [ -e \"$repository/objects\" ] && ! [ \"$repository\" -ef .git ]; then\n"
               "    report all \"$repository\"\n"
               "    exit 0\n"
               "fi\n"
               "%sexit 0\n",
               searches);
    return buf_detach(&script);
}

static char *find_report(const char *output, const char *subject)
{
    char *start = xformat("found %.*s ", ID_DIGITS, subject);
    const char *at = strstr(output, start);
    if (at)
        at += strlen(start);
    free(start);
    return at ? xmemdup(at, strcspn(at, "\n")) : NULL;
}

char *later_copies_found(const char *output, const char *commit)
{
    char *repository = find_report(output, "all");
    return repository ? repository : find_report(output, commit);
}
