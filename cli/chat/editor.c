/* One call of el_wgets lasts for the whole chat. libedit would make the terminal echo between two
 * calls, so Enter is bound to a function that takes the line and starts a new one. */
#include "cli/chat/editor.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "actors/runtime/actor.h"
#include "base/text.h"
#include "cli/chat/history.h"
#include "cli/chat/keyboard.h"
#include "cli/chat/pastes.h"
#include "cli/chat/terminal_mode.h"
#include "cli/chat/wrap.h"
#include "store/job/conversation.h"

#define MAX_CHOICES_SHOWN 20
/* Output is drawn at most this often, so that a flood does not make the line flicker. */
#define DRAW_INTERVAL_S 0.015

struct editor {
    struct editor_options options;
    EditLine *line;
    History *history;
    FILE *discarded; /* libedit's own warnings */
    struct keyboard keyboard;
    struct pastes pastes;
    char *history_file, *prompt;
    char *submitted;     /* a line that has been entered and not passed on yet */
    struct list choices; /* that Tab steps through, until another key is pressed */
    size_t next_choice, choice_size;
    int width;
    bool is_drawn, is_stopped;
    ev_signal resize;
    ev_timer draw_pause;
};

static struct editor *editor_of(EditLine *line)
{
    struct editor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

/* Returns the line up to the cursor, or all of it. */
static char *line_text(const struct editor *editor, bool is_whole)
{
    struct buf text = {0};
    const LineInfoW *info = el_wline(editor->line);
    for (const wchar_t *at = info->buffer; at < (is_whole ? info->lastchar : info->cursor); at++) {
        size_t size = wcrtomb(buf_reserve(&text, MB_CUR_MAX), *at, &(mbstate_t){0});
        buf_resize(&text, text.size + (size == (size_t)-1 ? 0 : size));
    }
    return buf_detach(&text);
}

/* Call this before any change to the line or the prompt, since it needs to know what is drawn. */
static void hide(struct editor *editor)
{
    struct winsize window = {0};
    if (!editor->is_drawn)
        return;
    char *before = line_text(editor, false), *drawn = xformat("%s%s", editor->prompt, before);
    int row = wrap_last_row(drawn, screen_width());
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    screen_erase(editor->options.screen, window.ws_row ? MIN(row, window.ws_row - 1) : row);
    editor->is_drawn = false;
    free(before);
    free(drawn);
}

static void show(struct editor *editor)
{
    if (editor->is_drawn)
        return;
    screen_draw(editor->options.screen);
    el_set(editor->line, EL_REFRESH);
    editor->is_drawn = true;
}

static void draw_changes(struct editor *editor)
{
    editor->options.before_draw(editor->options.context);
    if (editor->options.screen->has_changed && !ev_is_active(&editor->draw_pause)) {
        hide(editor);
        ev_timer_set(&editor->draw_pause, DRAW_INTERVAL_S, 0);
        ev_timer_start(runtime_loop(), &editor->draw_pause);
    }
    show(editor);
}

static void on_draw_pause_end(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)timer;
    (void)events;
}

static void insert(struct editor *editor, const char *text)
{
    hide(editor);
    el_insertstr(editor->line, text);
}

static void insert_paste(struct editor *editor, const char *paste)
{
    char *text = editor->options.replace_paste(editor->options.context, paste);
    if (!text)
        text = pastes_shorten(&editor->pastes, paste);
    insert(editor, text);
    free(text);
}

static bool uses_vi_keys(const struct editor *editor)
{
    const char *keys = NULL;
    el_get(editor->line, EL_EDITOR, &keys);
    return streq(keys, "vi");
}

/* Returns whether there is a character for libedit. */
static bool take_input(struct editor *editor, wchar_t *character)
{
    struct buf paste = {0};
    enum input_kind kind = keyboard_next(&editor->keyboard, character, &paste);
    if (kind != INPUT_NONE && (kind != INPUT_CHARACTER || *character != L'\t'))
        list_release(&editor->choices);
    if (kind == INPUT_ESCAPE && uses_vi_keys(editor)) {
        *character = L'\033';
        return true;
    }
    switch (kind) {
    case INPUT_CHARACTER:
        return true;
    case INPUT_NONE:
        draw_changes(editor);
        ev_run(runtime_loop(), EVRUN_ONCE);
        break;
    case INPUT_PASTE:
        insert_paste(editor, buf_text(&paste));
        break;
    case INPUT_PASTE_TOO_LARGE:
        screen_print(editor->options.screen, ANSI_RED,
                     "That paste is larger than 16 MiB. Save it as a file in the project instead.");
        break;
    case INPUT_ESCAPE:
        editor->options.on_key(editor->options.context, KEY_ESCAPE);
        break;
    case INPUT_END:
        editor->options.on_key(editor->options.context, KEY_END);
        editor_stop(editor);
        break;
    }
    buf_release(&paste);
    return false;
}

static void remember(struct editor *editor, const char *line)
{
    history(editor->history, &(HistEvent){0}, H_ENTER, line);
}

/* This comes after libedit has emptied the line, so that on_line can put text on it. */
static void pass_on_line(struct editor *editor)
{
    char *typed = editor->submitted, *text = pastes_expand(&editor->pastes, typed);
    editor->submitted = NULL;
    if (!text_is_blank(typed))
        remember(editor, typed);
    if (!text_is_blank(typed) && *typed != ' ')
        chat_history_append(editor->history_file, text);
    editor->options.on_line(editor->options.context, typed, text);
    free(typed);
    free(text);
}

static void resize(struct editor *editor)
{
    hide(editor);
    el_resize(editor->line);
    editor->width = screen_width();
}

static int read_character(EditLine *line, wchar_t *character)
{
    struct editor *editor = editor_of(line);
    if (editor->submitted)
        pass_on_line(editor);
    while (!editor->is_stopped) {
        if (take_input(editor, character)) {
            /* A key can come before the signal for a new size has been handled. */
            if (editor->width != screen_width())
                resize(editor);
            show(editor);
            return 1;
        }
    }
    hide(editor);
    return 0;
}

static void empty_line(struct editor *editor)
{
    const LineInfoW *info = el_wline(editor->line);
    int size = (int)(info->lastchar - info->buffer);
    hide(editor);
    el_cursor(editor->line, size);
    el_deletestr(editor->line, size);
}

static unsigned char add_newline(EditLine *line, wint_t key)
{
    (void)key;
    insert(editor_of(line), "\n");
    return CC_NORM;
}

/* Of a key's return values, only CC_FATAL also puts libedit back at the newest line of the history.
 * It also empties the line and draws it. */
static unsigned char start_new_line(EditLine *line, wint_t key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    hide(editor);
    screen_draw(editor->options.screen);
    editor->is_drawn = true;
    return CC_FATAL;
}

static unsigned char submit_line(EditLine *line, wint_t key)
{
    struct editor *editor = editor_of(line);
    const LineInfoW *info = el_wline(line);
    if (info->cursor > info->buffer && info->cursor[-1] == L'\\') {
        hide(editor);
        el_deletestr(line, 1);
        return add_newline(line, key);
    }
    editor->submitted = line_text(editor, true);
    return start_new_line(line, key);
}

static unsigned char interrupt(EditLine *line, wint_t key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    editor->options.on_key(editor->options.context, KEY_INTERRUPT);
    return editor_is_empty(editor) ? start_new_line(line, key) : CC_NORM;
}

static unsigned char back_tab(EditLine *line, wint_t key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    editor->options.on_key(editor->options.context, KEY_BACK_TAB);
    return CC_NORM;
}

static unsigned char delete_or_end(EditLine *line, wint_t key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    const LineInfoW *info = el_wline(line);
    if (editor_is_empty(editor)) {
        editor->options.on_key(editor->options.context, KEY_END);
    } else if (info->cursor < info->lastchar) {
        hide(editor);
        el_cursor(line, 1);
        el_deletestr(line, 1);
    }
    return CC_NORM;
}

static unsigned char clear_screen(EditLine *line, wint_t key)
{
    (void)key;
    hide(editor_of(line));
    screen_send("\033[H\033[2J");
    return CC_NORM;
}

static unsigned char suspend(EditLine *line, wint_t key)
{
    (void)key;
    hide(editor_of(line));
    el_set(line, EL_PREP_TERM, 0);
    terminal_mode_leave();
    raise(SIGTSTP);
    terminal_mode_enter();
    el_set(line, EL_PREP_TERM, 1);
    el_resize(line);
    return CC_NORM;
}

static size_t common_size(const struct list *choices)
{
    size_t size = strlen(choices->items[0]);
    for (size_t i = 1; i < choices->count; i++)
        while (strncmp(choices->items[0], choices->items[i], size) != 0)
            size--;
    return utf8_floor(choices->items[0], size);
}

static void show_choices(struct editor *editor, const struct list *choices)
{
    for (size_t i = 0; i < MIN(choices->count, MAX_CHOICES_SHOWN); i++)
        screen_print(editor->options.screen, ANSI_DIM, "  %s", choices->items[i]);
    if (choices->count > MAX_CHOICES_SHOWN)
        screen_print(editor->options.screen, ANSI_DIM, "  and %zu more",
                     choices->count - MAX_CHOICES_SHOWN);
}

static void replace_end(struct editor *editor, size_t size, const char *text)
{
    char *before = line_text(editor, false);
    hide(editor);
    el_deletestr(editor->line,
                 (int)mbstowcs(NULL, before + strlen(before) - MIN(size, strlen(before)), 0));
    insert(editor, text);
    free(before);
}

static void start_completion(struct editor *editor)
{
    struct list *choices = &editor->choices;
    char *before = line_text(editor, false);
    size_t size = editor->options.complete(editor->options.context, before, choices);
    const char *word = before + strlen(before) - size;
    char *common = choices->count ? xmemdup(choices->items[0], common_size(choices)) : NULL;
    if (choices->count == 1 || (common && strlen(common) > size && strcasestr(common, word + 1))) {
        replace_end(editor, size, common);
        list_release(choices);
    }
    show_choices(editor, choices);
    editor->next_choice = 0;
    editor->choice_size = size;
    free(common);
    free(before);
}

static unsigned char complete(EditLine *line, wint_t key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    if (!editor->choices.count) {
        start_completion(editor);
        return CC_NORM;
    }
    const char *choice = editor->choices.items[editor->next_choice++ % editor->choices.count];
    replace_end(editor, editor->choice_size, choice);
    editor->choice_size = strlen(choice);
    return CC_NORM;
}

/* The terminal swaps CR and LF while libedit reads it, so ^J is Enter and ^M is Ctrl-J. */
static const struct {
    const wchar_t *name, *keys;
    unsigned char (*run)(EditLine *line, wint_t key);
} bindings[] = {
    {L"reins-submit", L"^J", submit_line},       {L"reins-newline", L"^M", add_newline},
    {L"reins-alt-enter", L"\\e^J", add_newline}, {L"reins-interrupt", L"^C", interrupt},
    {L"reins-end", L"^D", delete_or_end},        {L"reins-complete", L"^I", complete},
    {L"reins-back-tab", L"\\e[Z", back_tab},     {L"reins-clear", L"^L", clear_screen},
    {L"reins-suspend", L"^Z", suspend},
};

/* Keys that most shells have and libedit leaves unbound. */
static const char *const usual_keys[][2] = {
    {"^R", "em-inc-search-prev"}, {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
    {"\\e[1;5C", "em-next-word"}, {"\\e[1;5D", "ed-prev-word"},  {"\\e[1~", "ed-move-to-beg"},
    {"\\e[4~", "ed-move-to-end"},
};

static void bind_keys(struct editor *editor)
{
    EditLine *line = editor->line;
    el_set(line, EL_EDITOR, "emacs");
    for (size_t i = 0; i < COUNT(usual_keys); i++)
        el_set(line, EL_BIND, usual_keys[i][0], usual_keys[i][1], NULL);
    el_source(line, NULL);
    el_set(line, EL_EDITMODE, 1);
    el_set(line, EL_SETTY, "-d", "-isig", NULL);
    for (size_t i = 0; i < COUNT(bindings); i++) {
        el_wset(line, EL_ADDFN, bindings[i].name, L"", bindings[i].run);
        /* A sequence that starts with Escape would take that key from vi. */
        if (uses_vi_keys(editor) && *bindings[i].keys == L'\\')
            continue;
        el_wset(line, EL_BIND, bindings[i].keys, bindings[i].name, NULL);
        if (uses_vi_keys(editor))
            el_wset(line, EL_BIND, L"-a", bindings[i].keys, bindings[i].name, NULL);
    }
    /* It would start an editor, and this process may start no program. */
    if (uses_vi_keys(editor))
        el_set(line, EL_BIND, "-a", "v", "ed-unassigned", NULL);
}

static char *get_prompt(EditLine *line)
{
    return editor_of(line)->prompt;
}

static void on_resize(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop;
    (void)events;
    resize(watcher->data);
}

static void load_history(struct editor *editor)
{
    struct list lines = {0};
    editor->history = history_init();
    history(editor->history, &(HistEvent){0}, H_SETSIZE, MAX_HISTORY_LINES);
    history(editor->history, &(HistEvent){0}, H_SETUNIQUE, 1);
    chat_history_load(editor->history_file, &lines);
    for (size_t i = 0; i < lines.count; i++)
        remember(editor, lines.items[i]);
    el_set(editor->line, EL_HIST, history, editor->history);
    list_release(&lines);
}

struct editor *editor_new(const struct editor_options *options, struct error *err)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    FILE *discarded = fopen("/dev/null", "we");
    EditLine *line = discarded ? el_init("reins", stdin, stdout, discarded) : NULL;
    if (!line) {
        error_fill_errno(err, "cannot set up the terminal");
        if (discarded)
            fclose(discarded);
        return NULL;
    }
    struct editor *editor = NEW(struct editor);
    *editor = (struct editor){
        .options = *options, .line = line, .discarded = discarded, .prompt = xstrdup("> ")};
    editor->history_file = xstrdup(options->history_file);
    terminal_mode_enter();
    /* A terminal that this machine does not know, as is common over ssh, is like an xterm. */
    if (el_set(line, EL_TERMINAL, NULL) < 0)
        el_set(line, EL_TERMINAL, "xterm");
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_PROMPT, get_prompt);
    el_wset(line, EL_GETCFN, read_character);
    load_history(editor);
    bind_keys(editor);
    keyboard_open(&editor->keyboard);
    ev_signal_init(&editor->resize, on_resize, SIGWINCH);
    ev_timer_init(&editor->draw_pause, on_draw_pause_end, 0, 0);
    editor->resize.data = editor;
    ev_signal_start(runtime_loop(), &editor->resize);
    return editor;
}

void editor_free(struct editor *editor)
{
    ev_signal_stop(runtime_loop(), &editor->resize);
    ev_timer_stop(runtime_loop(), &editor->draw_pause);
    keyboard_close(&editor->keyboard);
    el_end(editor->line);
    terminal_mode_leave();
    history_end(editor->history);
    fclose(editor->discarded);
    pastes_release(&editor->pastes);
    list_release(&editor->choices);
    free(editor->submitted);
    free(editor->history_file);
    free(editor->prompt);
    free(editor);
}

/* It is called again only if a binding of the user's own has ended the line. */
void editor_run(struct editor *editor)
{
    el_set(editor->line, EL_PREP_TERM, 1);
    while (!editor->is_stopped) {
        screen_draw(editor->options.screen);
        editor->is_drawn = true;
        int size = 0;
        if (!el_wgets(editor->line, &size) && size < 0)
            editor->is_stopped = true;
    }
    hide(editor);
}

void editor_stop(struct editor *editor)
{
    editor->is_stopped = true;
}

void editor_set_prompt(struct editor *editor, const char *prompt)
{
    if (streq(editor->prompt, prompt))
        return;
    hide(editor);
    string_set(&editor->prompt, prompt);
}

bool editor_is_empty(const struct editor *editor)
{
    const LineInfoW *info = el_wline(editor->line);
    return info->lastchar == info->buffer;
}

void editor_clear(struct editor *editor)
{
    char *line = line_text(editor, true);
    remember(editor, line);
    empty_line(editor);
    free(line);
}

void editor_offer(struct editor *editor, const char *text)
{
    struct buf safe = {0};
    text_escape(&safe, text, strlen(text));
    char *line = pastes_shorten(&editor->pastes, buf_text(&safe));
    list_release(&editor->choices);
    if (editor_is_empty(editor))
        insert(editor, line);
    else
        remember(editor, line);
    free(line);
    buf_release(&safe);
}
