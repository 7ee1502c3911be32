/* list_rows ARCH TABLES FILE START END: prints the harness's rows of that code. TABLES is a set of enum
 * table_kind. */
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
    if (count != 6)
        errx(2, "usage: list_rows ARCH|unlike TABLES FILE START END");
    elf_version(EV_CURRENT);

    const struct arch *arch = arch_by_name(arguments[1]) ?: unlike_architecture();
    Elf *file = elf_begin(open(arguments[3], O_RDONLY), ELF_C_READ_MMAP, NULL);
    struct tables *tables = tables_open(arch, find_file, file);
    g_autoptr(GPtrArray) rows =
        tables_list_rows(tables, strtoul(arguments[2], NULL, 0), strtoull(arguments[4], NULL, 0),
                         strtoull(arguments[5], NULL, 0));

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        g_autofree char *text = row_describe(row, arch);

        printf("%" PRIx64 "-%" PRIx64 " %s\n", row->start, row->end, text);
    }
    tables_close(tables);
    elf_end(file);
    return 0;
}
