/* The child process of a sql tool: reads the request, runs it, and formats the result. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "actors/tools/sql/sql.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_MEMORY (256 * MIB)
#define MAX_REQUEST (32 * MIB)

void sql_table_cell(struct sql_table *table, const char *text, bool is_bare)
{
    struct buf *line = &table->line;
    if (line->size > table->max_bytes)
        return;
    buf_putc(line, line->size ? ',' : '[');
    char *shown = text ? xmemdup(text, strnlen(text, table->max_bytes)) : xstrdup("null");
    if (is_bare || !text)
        buf_puts(line, shown);
    else
        json_quote(line, shown);
    free(shown);
}

bool sql_table_end_line(struct sql_table *table)
{
    struct buf *line = &table->line;
    size_t space = table->max_bytes - MIN(table->text.size, table->max_bytes);
    buf_puts(line, line->size ? "]\n" : "[]\n");
    if (!table->is_cut && table->lines <= table->max_rows && line->size <= space) {
        buf_add(&table->text, line->data, line->size);
        table->lines++;
    } else {
        /* A part of the first row is better than no row. */
        if (!table->is_cut && table->lines < 2)
            buf_add(&table->text, line->data, utf8_floor(line->data, space));
        table->is_cut = true;
    }
    buf_resize(line, 0);
    return !table->is_cut;
}

static void add_summary(struct sql_table *table)
{
    size_t rows = table->lines - (table->lines > 0);
    buf_end_line(&table->text);
    if (table->is_cut)
        buf_printf(&table->text, "[cut after %zu rows: a result holds %zu rows and %zu bytes]\n",
                   rows, table->max_rows, table->max_bytes);
    else if (table->lines && !rows)
        buf_puts(&table->text, "[no rows]\n");
    if (table->changed >= 0)
        buf_printf(&table->text, "[rows changed: %lld]\n", table->changed);
}

static void limit_memory(void)
{
    /* AddressSanitizer reserves terabytes of address space. */
#ifndef __SANITIZE_ADDRESS__
    setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_MEMORY, MAX_MEMORY});
#endif
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

int sql_child_main(void)
{
    struct buf input = {0};
    struct error err;
    limit_memory();
    cJSON *request = file_read_fd(STDIN_FILENO, MAX_REQUEST, &input) < 0
                         ? NULL
                         : json_parse(buf_text(&input), input.size);
    struct sql_table table = {.max_rows = (size_t)json_count(request, "max_rows", 0),
                              .max_bytes = (size_t)json_count(request, "max_bytes", 0),
                              .changed = -1};
    int result;
    if (!request)
        result = error_set(&err, ERR_USAGE, NULL, "the query is too large");
    else if (json_get(request, "sqlite"))
        result = sql_run_sqlite(request, &table, &err);
    else
        result = sql_run_postgresql(request, &table, &err);
    add_summary(&table);
    if (result < 0)
        fprintf(stderr, "%s%s%s\n", err.cause, *err.remedy ? "\n" : "", err.remedy);
    else
        fputs(buf_text(&table.text), stdout);
    buf_release(&table.text);
    buf_release(&table.line);
    buf_release(&input);
    cJSON_Delete(request);
    return result < 0;
}
