#include "actors/scheduler/fair_share.h"

/* How many of the group's jobs could start, if its owner had slots to spare. */
static int64_t startable(const struct queue_group *group)
{
    return MAX(MIN(group->waiting, group->slots - group->running), 0);
}

static bool comes_before(const struct queue_group *a, const struct queue_group *b)
{
    if (a->user.running != b->user.running)
        return a->user.running < b->user.running;
    if (a->user.served != b->user.served)
        return a->user.served < b->user.served;
    if (streq(a->owner, b->owner) && a->running != b->running)
        return a->running < b->running;
    return a->oldest_due < b->oldest_due;
}

struct queue_group *fair_share_next(const struct queue_groups *groups)
{
    struct queue_group *best = NULL;
    for (size_t i = 0; i < groups->count; i++) {
        struct queue_group *group = &groups->items[i];
        if (!startable(group) || group->user.running >= group->user.slots)
            continue;
        if (!best || comes_before(group, best))
            best = group;
    }
    return best;
}

void fair_share_note_taken(struct queue_groups *groups, struct queue_group *group, double now)
{
    group->waiting--;
    group->running++;
    for (size_t i = 0; i < groups->count; i++) {
        if (!streq(groups->items[i].owner, group->owner))
            continue;
        groups->items[i].user.running++;
        groups->items[i].user.served = now;
    }
}

int64_t fair_share_of_cluster(const struct queue_groups *groups, const struct queue_load *load)
{
    int64_t servers = load->servers - load->unfit;
    if (servers < 2)
        return INT64_MAX;
    int64_t total = load->held, wanted = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct queue_group *group = &groups->items[i];
        wanted += startable(group);
        if (i + 1 < groups->count && streq(group->owner, group[1].owner))
            continue;
        total += MAX(MIN(wanted, group->user.slots - group->user.running), 0);
        wanted = 0;
    }
    return MAX((total + servers - 1) / servers - load->own, 0);
}
