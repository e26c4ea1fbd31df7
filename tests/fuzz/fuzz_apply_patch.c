/* Applies a fuzzed patch to a small workspace that has the awkward kinds of file. */
#include "actors/tools/tool.h"
#include "base/text.h"
#include "overlay/memory_blobs.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/trees.h"

static const char files[] = "a.txt=one\ntwo\n\nthree\ntwo\n|crlf=one\r\ntwo\r\n|open=one\ntwo|"
                            "empty=|latin=caf\xe9\n|src/run*=def f():\n\treturn 1  \n|"
                            "link@=a.txt|folder@=src|out@=../x|loop@=loop";

/* Passes the input through JSON, as the tool gets it, which replaces invalid UTF-8. */
static cJSON *arguments_of(const uint8_t *data, size_t size)
{
    struct buf text = {0};
    buf_puts(&text, "{\"input\":\"");
    for (size_t i = 0; i < size; i++) {
        if (data[i] < ' ' || data[i] == '"' || data[i] == '\\')
            buf_printf(&text, "\\u%04x", data[i]);
        else
            buf_putc(&text, data[i]);
    }
    buf_puts(&text, "\"}");
    cJSON *arguments = json_parse(text.data, text.size);
    require(arguments);
    buf_release(&text);
    return arguments;
}

/* The job gets only the changes, so applying them must reproduce the tool's final view. */
static void inspect(const struct tool_call *call)
{
    struct view replayed = {.base = tree_retain(call->view.base)};
    require(call->changes && call->text.size);
    require_sound_tree(call->changes, call->blobs);
    require_sound_view(&call->view);
    view_apply(&replayed, call->changes);
    require(!view_difference(&replayed, &call->view));
    for (size_t i = 0; i < call->changes->count; i++) {
        const struct entry *change = tree_at(call->changes, i);
        require(entry_same(change, view_find(&replayed, change->path)));
    }
    /* No file disappears unless the patch deletes it. */
    for (size_t i = 0; i < tree_count(replayed.changes); i++)
        require(tree_find(call->changes, tree_at(replayed.changes, i)->path));
    view_release(&replayed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_blobs pool;
    struct error err = {0};
    atomic_bool cancelled = false;
    memory_blobs_init(&pool);
    struct tool_call call = {.kind = &apply_patch_tool,
                             .arguments = arguments_of(data, size),
                             .max_bytes = apply_patch_tool.max_bytes,
                             .blobs = &pool.blobs,
                             .view = {.base = tree_of(&pool.blobs, files)}};
    list_add(&call.roots, "/work");
    list_add(&call.left_out, "build/");
    if (apply_patch_tool.run(&call, &cancelled, &err) == 0)
        inspect(&call);
    else /* other kinds of error would end the job, which no patch may do */
        require((err.kind == ERR_USAGE || err.kind == ERR_NOT_FOUND) && *err.cause);
    require(utf8_valid(buf_text(&call.text), call.text.size));
    tool_run.release(&call);
    memory_blobs_release(&pool);
    return 0;
}
