#include "cli/ui/table.h"

#include <stdarg.h>
#include <time.h>

#include "base/text.h"
#include "base/visible.h"
#include "cli/command.h"

#define MAX_CELL 300

void table_row(struct table *table, ...)
{
    va_list cells;
    va_start(cells, table);
    for (const char *cell; (cell = va_arg(cells, const char *));) {
        struct buf line = {0}, shown = {0};
        text_one_line(&line, cell, MAX_CELL);
        visible_name(&shown, buf_text(&line));
        list_take(&table->cells, buf_detach(&shown));
        buf_release(&line);
    }
    va_end(cells);
    if (!table->columns)
        table->columns = table->cells.count;
}

void table_print(struct table *table, const char *when_empty)
{
    struct buf out = {0};
    const struct list *cells = &table->cells;
    size_t columns = MAX(table->columns, 1), *widths = xcalloc(columns, sizeof *widths);
    for (size_t i = 0; i < cells->count; i++)
        widths[i % columns] = MAX(widths[i % columns], strlen(cells->items[i]));
    for (size_t i = 0; cells->count > columns && i < cells->count; i++) {
        if ((i + 1) % columns)
            buf_printf(&out, "%-*s  ", (int)widths[i % columns], cells->items[i]);
        else
            buf_printf(&out, "%s\n", cells->items[i]);
    }
    if (!out.size)
        buf_printf(&out, "%s\n", when_empty);
    print_buf(&out);
    list_release(&table->cells);
    free(widths);
}

struct table_time table_time(double seconds)
{
    struct table_time stamp;
    struct tm parts;
    strftime(stamp.text, sizeof stamp.text, "%Y-%m-%d %H:%M",
             localtime_r(&(time_t){(time_t)seconds}, &parts));
    return stamp;
}

char *table_names(const cJSON *names)
{
    struct list list = {0};
    struct buf cell = {0};
    json_strings(names, &list);
    list_join(&cell, &list, 20);
    list_release(&list);
    if (!cell.size)
        buf_putc(&cell, '-');
    return buf_detach(&cell);
}
