#include "actors/budget/budget.h"

#include "base/log.h"

enum reservation_state {
    RESERVATION_WAITING,
    RESERVATION_PASSED_ON, /* granted here, and waiting in the outer budget */
    RESERVATION_GRANTED,
};

struct reservation {
    enum reservation_state state;
    actor_id job;
    double usd;
    struct message *request; /* until it is granted */
    uint64_t outer_request;
};

struct budget {
    struct actor actor;
    char *title;
    struct budget_terms terms;
    double costliest_reply; /* a provider may count more tokens than were estimated */
    bool has_seen_reply;
    struct reservation *reservations; /* oldest first */
    size_t count;
    struct map charges;  /* requests that wait for the outer budget, by the id of the one to it */
    struct store *store; /* set if the terms are read from a stored batch */
    char *batch;
    bool is_reading;
};

struct batch_read {
    struct store *store;
    char *key;
    struct batch_record record;
    double spent;
};

static void release_read(void *body)
{
    struct batch_read *read = body;
    free(read->key);
    batch_record_release(&read->record);
}

static const struct topic read_topic = {"read a batch's spending", release_read};

static void release_entry(void *entry)
{
    free(((struct budget_entry *)entry)->rest.ids);
}

const struct topic budget_reserve = {"reserve", release_entry};
const struct topic budget_charge = {"charge", release_entry};
const struct topic budget_amend = {"amend budget", NULL};
const struct topic budget_close = {"close budget", NULL};

void budget_chain_add(struct budget_chain *chain, actor_id budget)
{
    if (budget)
        *PUSH(chain->ids, chain->count) = budget;
}

struct budget_chain budget_chain_copy(const struct budget_chain *chain)
{
    struct budget_chain copy = {0};
    for (size_t i = 0; i < chain->count; i++)
        budget_chain_add(&copy, chain->ids[i]);
    return copy;
}

uint64_t budget_ask(struct actor *from, const struct budget_chain *chain, const struct topic *topic,
                    const struct budget_entry *entry)
{
    struct budget_entry *body = NEW(struct budget_entry);
    *body = *entry;
    body->rest = budget_chain_copy(&(struct budget_chain){chain->ids + 1, chain->count - 1});
    return actor_ask(from, chain->ids[0], topic, body);
}

static actor_id job_of(const struct message *request)
{
    const struct budget_entry *entry = request->body;
    return entry->job ? entry->job : request->from;
}

static void remove_reservation(struct budget *budget, size_t at)
{
    budget->count--;
    memmove(&budget->reservations[at], &budget->reservations[at + 1],
            (budget->count - at) * sizeof(struct reservation));
}

static bool is_spent(const struct budget *budget, struct error *err)
{
    if (budget->terms.spent < budget->terms.limit - 1e-9)
        return false;
    error_fill(err, ERR_FAILED, NULL, "the %s of $%g (usd) was reached", budget->title,
               budget->terms.limit);
    return true;
}

/* Returns 0 if this budget is the job's last. */
static uint64_t pass_on(struct budget *budget, const struct message *request)
{
    struct budget_entry entry = *(struct budget_entry *)request->body;
    entry.job = job_of(request);
    return entry.rest.count ? budget_ask(&budget->actor, &entry.rest, request->topic, &entry) : 0;
}

static void grant(struct reservation *reservation)
{
    actor_reply(reservation->request, NULL);
    reservation->request = NULL;
    reservation->state = RESERVATION_GRANTED;
}

static void refuse_waiting(struct budget *budget, const struct error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < budget->count; i++) {
        if (budget->reservations[i].state == RESERVATION_WAITING)
            actor_reply(budget->reservations[i].request, err);
        else
            budget->reservations[kept++] = budget->reservations[i];
    }
    budget->count = kept;
}

static void decide(struct budget *budget)
{
    struct error err;
    if (budget->is_reading)
        return;
    if (is_spent(budget, &err)) {
        refuse_waiting(budget, &err);
        return;
    }
    double reserved = 0;
    for (size_t i = 0; i < budget->count; i++) {
        struct reservation *reservation = &budget->reservations[i];
        if (reservation->state == RESERVATION_WAITING) {
            /* Until the cost of one reply is known, replies are asked for one at a time. */
            if (budget->terms.spent + reserved >= budget->terms.limit ||
                (i && !budget->has_seen_reply))
                return;
            reservation->state = RESERVATION_PASSED_ON;
            reservation->outer_request = pass_on(budget, reservation->request);
            if (!reservation->outer_request)
                grant(reservation);
        }
        reserved += MAX(reservation->usd, budget->costliest_reply);
    }
}

static int read_batch(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct batch_read *read = body;
    if (batches_get(read->store, read->key, &read->record, err) < 0)
        return -1;
    return read->record.key ? batches_spent(read->store, &read->record, &read->spent, err) : 0;
}

static void start_read(struct budget *budget)
{
    struct batch_read *read = NEW(struct batch_read);
    *read = (struct batch_read){.store = budget->store, .key = xstrdup(budget->batch)};
    budget->is_reading = true;
    actor_work(&budget->actor, LANE_STORE, &read_topic, read, read_batch);
}

static void on_read(void *self, struct message *reply)
{
    struct budget *budget = self;
    const struct batch_read *read = reply->body;
    budget->is_reading = false;
    if (reply->err) {
        log_failure(LOG_WARN, reply->err, "cannot read what the batch has cost");
        refuse_waiting(budget, reply->err);
        return;
    }
    if (read->record.usd > 0)
        budget->terms.limit = read->record.usd;
    budget->terms.spent = MAX(budget->terms.spent, read->spent);
    decide(budget);
}

static void on_reserve(void *self, struct message *request)
{
    struct budget *budget = self;
    *PUSH(budget->reservations, budget->count) =
        (struct reservation){.job = job_of(request),
                             .usd = ((struct budget_entry *)request->body)->usd,
                             .request = request};
    if (budget->store && !budget->is_reading)
        start_read(budget);
    decide(budget);
}

static void on_outer_decision(void *self, struct message *reply)
{
    struct budget *budget = self;
    for (size_t i = 0; i < budget->count; i++) {
        struct reservation *reservation = &budget->reservations[i];
        if (reservation->outer_request != reply->id)
            continue;
        if (reply->err) {
            actor_reply(reservation->request, reply->err);
            remove_reservation(budget, i);
        } else {
            grant(reservation);
        }
        break;
    }
    decide(budget);
}

static void on_cancel(void *self, struct message *request)
{
    struct budget *budget = self;
    for (size_t i = 0; i < budget->count; i++) {
        const struct reservation *reservation = &budget->reservations[i];
        if (reservation->request != request)
            continue;
        if (reservation->state == RESERVATION_PASSED_ON) {
            actor_cancel(reservation->outer_request);
            return;
        }
        remove_reservation(budget, i);
        break;
    }
    actor_reply(request, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
    decide(budget);
}

static void end_reservation(struct budget *budget, actor_id job)
{
    for (size_t i = 0; i < budget->count; i++) {
        const struct reservation *reservation = &budget->reservations[i];
        if (reservation->job == job && reservation->state == RESERVATION_GRANTED) {
            remove_reservation(budget, i);
            return;
        }
    }
}

static void on_charge(void *self, struct message *request)
{
    struct budget *budget = self;
    const struct budget_entry *entry = request->body;
    budget->terms.spent += entry->usd;
    budget->costliest_reply = MAX(budget->costliest_reply, entry->usd);
    budget->has_seen_reply |= entry->releases;
    if (entry->releases)
        end_reservation(budget, job_of(request));
    uint64_t outer_request = pass_on(budget, request);
    struct error err;
    if (!entry->releases && is_spent(budget, &err))
        actor_reply(request, &err);
    else if (outer_request)
        map_put(&budget->charges, number_key(outer_request).text, request);
    else
        actor_reply(request, NULL);
    decide(budget);
}

static void on_outer_charged(void *self, struct message *reply)
{
    struct budget *budget = self;
    struct message *request = map_remove(&budget->charges, number_key(reply->id).text);
    if (request)
        actor_reply(request, reply->err);
}

static void on_amend(void *self, struct message *note)
{
    struct budget *budget = self;
    struct budget_terms terms = *(struct budget_terms *)note->body;
    if (terms.period == budget->terms.period)
        terms.spent = MAX(terms.spent, budget->terms.spent);
    budget->terms = terms;
    decide(budget);
}

static void on_close(void *self, struct message *note)
{
    (void)note;
    actor_stop(((struct budget *)self)->actor.id);
}

static void release(void *self)
{
    struct budget *budget = self;
    free(budget->reservations);
    free(budget->batch);
    free(budget->title);
    map_release(&budget->charges, NULL);
}

static struct budget *spawn(struct actor *parent, const char *title, struct budget_terms terms)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &budget_reserve, on_reserve},
                                          {MESSAGE_CANCEL, &budget_reserve, on_cancel},
                                          {MESSAGE_REPLY, &budget_reserve, on_outer_decision},
                                          {MESSAGE_REQUEST, &budget_charge, on_charge},
                                          {MESSAGE_REPLY, &budget_charge, on_outer_charged},
                                          {MESSAGE_REPLY, &read_topic, on_read},
                                          {MESSAGE_NOTE, &budget_amend, on_amend},
                                          {MESSAGE_NOTE, &budget_close, on_close},
                                          {0}};
    static const struct actor_kind kind = {"budget", sizeof(struct budget), routes, release};
    struct budget *budget = actor_spawn(&kind, parent);
    budget->title = xstrdup(title);
    budget->terms = terms;
    budget->has_seen_reply = terms.period != 0;
    return budget;
}

actor_id budget_spawn(struct actor *parent, const char *title, struct budget_terms terms)
{
    return spawn(parent, title, terms)->actor.id;
}

actor_id budget_spawn_for_batch(struct actor *parent, struct store *store,
                                const struct batch_record *batch)
{
    struct budget *budget =
        spawn(parent, BATCH_BUDGET_TITLE, (struct budget_terms){.limit = batch->usd});
    budget->store = store;
    budget->batch = xstrdup(batch->key);
    return budget->actor.id;
}
