/* list_rows FILE START END: prints the harness's rows of that code, read as the unlike architecture's. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "harness/tables/tables.h"
#include "pytest/porting/unlike.h"

static Elf *find_file(void *file, enum table_file which)
{
    return which == TABLE_FILE_ITSELF ? file : NULL;
}

int main(int count, char **arguments)
{
    if (count != 4)
        errx(2, "usage: list_rows FILE START END");
    elf_version(EV_CURRENT);

    const struct arch *arch = unlike_architecture();
    Elf *file = elf_begin(open(arguments[1], O_RDONLY), ELF_C_READ_MMAP, NULL);
    struct tables *tables = tables_open(arch, find_file, file);
    g_autoptr(GPtrArray) rows =
        tables_list_rows(tables, strtoull(arguments[2], NULL, 0), strtoull(arguments[3], NULL, 0));

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        g_autofree char *text = row_describe(row, arch);

        printf("%" PRIx64 "-%" PRIx64 " %s\n", row->start, row->end, text);
    }
    tables_close(tables);
    elf_end(file);
    return 0;
}
