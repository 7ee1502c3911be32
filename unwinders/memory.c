#include "unwinders/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void map_file(struct mapped_module *module)
{
    int descriptor = open(module->layout.path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (descriptor < 0)
        return;
    if (fstat(descriptor, &status) == 0) {
        void *image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

        if (image != MAP_FAILED) {
            module->image = image;
            module->image_size = status.st_size;
        }
    }
    close(descriptor);
}

static const char *keep(char **space, const char *text)
{
    char *copy = *space;

    *space = stpcpy(copy, text) + 1;
    return copy;
}

struct mapped_module *memory_add_module(struct memory *memory, const struct module_layout *layout)
{
    size_t text_size = strlen(layout->name) + strlen(layout->path) + strlen(layout->debug_path) + 3;

    for (size_t i = 0; i < layout->section_count; i++)
        text_size += strlen(layout->sections[i].name) + 1;

    struct mapped_module *module = calloc(1, sizeof *module + text_size);

    if (!module)
        abort();

    char *text = (char *)(module + 1);

    module->layout = *layout;
    module->layout.name = keep(&text, layout->name);
    module->layout.path = keep(&text, layout->path);
    module->layout.debug_path = keep(&text, layout->debug_path);
    for (size_t i = 0; i < layout->section_count; i++)
        module->layout.sections[i].name = keep(&text, layout->sections[i].name);
    map_file(module);
    module->next = memory->modules;
    memory->modules = module;
    return module;
}

void memory_clear(struct memory *memory)
{
    while (memory->modules) {
        struct mapped_module *module = memory->modules;

        memory->modules = module->next;
        if (module->image)
            munmap((void *)module->image, module->image_size);
        free(module->attachment);
        free(module);
    }
    memory->latest = NULL;
}

static bool holds(const struct mapped_module *module, uint64_t address)
{
    return address >= module->layout.start && address < module->layout.end;
}

struct mapped_module *memory_module_at(struct memory *memory, uint64_t address)
{
    if (memory->latest && holds(memory->latest, address))
        return memory->latest;
    for (struct mapped_module *module = memory->modules; module; module = module->next)
        if (holds(module, address))
            return memory->latest = module;
    return NULL;
}

struct cursor memory_file_cursor(const struct mapped_module *module, uint64_t offset, uint64_t size)
{
    struct cursor file = cursor_make(module->image, module->image_size, module->layout.name, "file");

    cursor_seek(&file, offset);

    const uint8_t *bytes = cursor_bytes(&file, size);

    return cursor_make(bytes, bytes ? size : 0, file.file, "a part");
}

/* libunwind fetches single bytes as aligned words, so a word may reach over either end of a segment. */
static bool read_file(const struct mapped_module *module, uint64_t address, unsigned size, uint64_t *value)
{
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];
        uint64_t offset = segment->file_offset + (address - segment->address);

        if (address + size <= segment->address || address >= segment->address + segment->file_size ||
            offset >= module->image_size)
            continue;
        memcpy(value, module->image + offset,
               module->image_size - offset < size ? module->image_size - offset : size);
        return true;
    }
    return false;
}

bool memory_read(struct memory *memory, uint64_t address, unsigned size, uint64_t *value)
{
    *value = 0;
    if (snapshot_read(memory->snapshot, address, value, size))
        return true;

    const struct mapped_module *module = memory_module_at(memory, address);

    if (module && module->image && read_file(module, address, size, value))
        return true;
    memory->has_refused = true;
    memory->refused_address = address;
    return false;
}

void memory_stop_stack(const struct memory *memory, struct stack *stack, const char *stop, const char *detail)
{
    stack_stop(stack, stop, detail);
    if (memory->has_refused)
        snprintf(stack->detail, sizeof stack->detail,
                 "%s (it last asked in vain for memory at 0x%" PRIx64 ")", detail, memory->refused_address);
}
