/* A server's budget actors: one for each monthly budget that a job has needed, and one for each
 * running batch with a limit. */
#include <math.h>

#include "actors/scheduler/internal.h"

static actor_id find(const struct map *budgets, const char *name)
{
    const actor_id *id = map_get(budgets, name);
    return id ? *id : 0;
}

static void update(struct scheduler *s, struct map *budgets, const char *name, const char *title,
                   struct budget_terms terms)
{
    if (find(budgets, name)) {
        struct budget_terms *body = NEW(struct budget_terms);
        *body = terms;
        actor_tell(&s->actor, find(budgets, name), &budget_amend, body);
    } else if (!isinf(terms.limit)) {
        actor_id *id = NEW(actor_id);
        *id = budget_spawn(&s->actor, title, terms);
        map_put(budgets, name, id);
    }
}

void budgets_list(struct scheduler *s, struct claim *claim)
{
    for (enum budget_scope scope = 0; claim->does_upkeep && scope < BUDGET_SCOPES; scope++)
        MAP_EACH(item, &s->monthly_budgets[scope])
            claim_add_budget(claim, scope, item->key);
    MAP_EACH(item, &s->batch_budgets) {
        list_add(&claim->counted, item->key);
        if (claim->does_upkeep)
            list_add(&claim->batches, item->key);
    }
}

void budgets_update(struct scheduler *s, const struct claim *claim)
{
    for (size_t i = 0; i < claim->monthly.count; i++) {
        const struct monthly_budget *budget = &claim->monthly.items[i];
        char *title = monthly_budget_title(budget);
        update(s, &s->monthly_budgets[budget->scope], budget->name, title,
               (struct budget_terms){budget->limit, budget->spent, budget->since});
        free(title);
    }
    for (size_t i = 0; i < claim->spending_count; i++) {
        const struct batch_spending *batch = &claim->spending[i];
        update(s, &s->batch_budgets, batch->key, BATCH_BUDGET_TITLE,
               (struct budget_terms){.limit = batch->limit, .spent = batch->spent});
    }
}

struct budget_chain budgets_find(const struct scheduler *s, const struct claimed_job *job)
{
    struct budget_chain chain = {0};
    budget_chain_add(&chain, find(&s->batch_budgets, job->batch));
    for (size_t i = 0; i < job->budgets.count; i++) {
        const struct monthly_budget *budget = &job->budgets.items[i];
        budget_chain_add(&chain, find(&s->monthly_budgets[budget->scope], budget->name));
    }
    return chain;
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
