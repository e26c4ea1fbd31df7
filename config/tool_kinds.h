/* The table of tool kinds. The row X(name, ...) stands for the struct tool_kind `name_tool` in
 * actors/tools/. The second column says whether an agent with that tool needs a workspace; a tool
 * whose entry names a "vm" always does. */
#pragma once

#define TOOL_KINDS(X)                                                                              \
    X(bash, true)                                                                                  \
    X(read, true)                                                                                  \
    X(write, true)                                                                                 \
    X(edit, true)                                                                                  \
    X(glob, true)                                                                                  \
    X(grep, true)                                                                                  \
    X(apply_patch, true)                                                                           \
    X(process, true)                                                                               \
    X(plan, false)                                                                                 \
    X(recall, false)                                                                               \
    X(web_fetch, false)                                                                            \
    X(task, true)                                                                                  \
    X(command, true)                                                                               \
    X(http, false)                                                                                 \
    X(sql, false)                                                                                  \
    X(ci, false)                                                                                   \
    X(mcp, false)
