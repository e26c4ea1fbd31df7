/* A server's budget actors: one for each user with a monthly limit, and one for each running batch
 * with a limit. A batch's budget passes everything on to its owner's, so both limits hold. */
#include <math.h>

#include "actors/budget/budget.h"
#include "actors/scheduler/internal.h"
#include "store/users.h"

static actor_id find(const struct map *budgets, const char *name)
{
    const actor_id *id = map_get(budgets, name);
    return id ? *id : 0;
}

static void update(struct scheduler *s, struct map *budgets, const char *name,
                   struct budget_terms terms)
{
    if (find(budgets, name)) {
        struct budget_terms *body = NEW(struct budget_terms);
        *body = terms;
        actor_tell(&s->actor, find(budgets, name), &budget_amend, body);
    } else if (!isinf(terms.limit)) {
        actor_id *id = NEW(actor_id);
        *id = budget_spawn(&s->actor, terms);
        map_put(budgets, name, id);
    }
}

void budgets_update(struct scheduler *s, const struct claim *claim)
{
    for (size_t i = 0; i < claim->spending_count; i++) {
        const struct spending *spending = &claim->spending[i];
        struct budget_terms terms = {.limit = spending->limit, .spent = spending->spent};
        if (spending->owner) {
            terms.outer = find(&s->user_budgets, spending->owner);
            update(s, &s->batch_budgets, spending->name, terms);
        } else {
            terms.period = users_month();
            update(s, &s->user_budgets, spending->name, terms);
        }
    }
}

actor_id budgets_find(const struct scheduler *s, const char *owner, const char *batch)
{
    actor_id of_batch = find(&s->batch_budgets, batch);
    return of_batch ? of_batch : find(&s->user_budgets, owner);
}

void budgets_drop_unused(struct scheduler *s)
{
    struct map used = {0};
    struct list unused = {0};
    MAP_EACH(item, &s->by_key) {
        const struct running_job *job = item->value;
        if (job->batch)
            map_add(&used, job->batch);
    }
    MAP_EACH(item, &s->batch_budgets)
        if (!map_get(&used, item->key))
            list_add(&unused, item->key);
    for (size_t i = 0; i < unused.count; i++) {
        actor_tell(&s->actor, find(&s->batch_budgets, unused.items[i]), &budget_close, NULL);
        free(map_remove(&s->batch_budgets, unused.items[i]));
    }
    list_release(&unused);
    map_release(&used, NULL);
}
