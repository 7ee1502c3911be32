/* Takes the place of the plugin's follower in `make bench`: it only reads the registers at calls and returns.
 */
#include "harness/record/plugin/follower.h"
#include "harness/record/plugin/guest.h"

static struct shared_area *area;
static struct guest guest;

void follower_init(struct shared_area *shared)
{
    area = shared;
}

void follower_arrive(G_GNUC_UNUSED unsigned cpu, void *data)
{
    struct site *site = data;

    if (!atomic_load_explicit(&site->is_decoded, memory_order_acquire)) {
        if (!guest.arch && guest_init(&guest, arch_at(area->arch_index), area->memory_base))
            abort();
        site_decode(site, guest.arch, guest_mode(&guest));
    }
    if (site->kind != INSTRUCTION_CALL && site->kind != INSTRUCTION_RETURN)
        return;
    for (size_t i = 0; i < guest.arch->register_count; i++)
        guest_register(&guest, guest.arch->registers[i].number);
}
