#include "config/job_secrets.h"

#include <pthread.h>

#include "base/map.h"
#include "config/secret_cache.h"

/* About 16 values of one secret. */
#define MAX_FORMS 80

struct job_secrets {
    int opens;
    struct map forms; /* a secret's id -> a struct list, oldest first */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map jobs;
/* Lets a process with no such job skip the lock. */
static atomic_size_t job_count;

void job_secrets_open(const char *job)
{
    pthread_mutex_lock(&lock);
    struct job_secrets *secrets = map_get(&jobs, job);
    if (!secrets) {
        secrets = NEW(struct job_secrets);
        map_put(&jobs, job, secrets);
    }
    secrets->opens++;
    job_count = jobs.count;
    pthread_mutex_unlock(&lock);
}

static void free_forms(void *forms)
{
    list_release(forms);
    free(forms);
}

void job_secrets_close(const char *job)
{
    pthread_mutex_lock(&lock);
    struct job_secrets *secrets = map_get(&jobs, job);
    if (!--secrets->opens) {
        map_release(&secrets->forms, free_forms);
        free(map_remove(&jobs, job));
    }
    job_count = jobs.count;
    if (!jobs.count)
        map_release(&jobs, NULL);
    pthread_mutex_unlock(&lock);
}

static void add_value(struct job_secrets *secrets, const char *id, const char *value)
{
    struct list *old = map_get(&secrets->forms, id);
    if (old && list_has(old, value))
        return;
    struct list *forms = NEW(struct list);
    for (size_t i = 0; old && i < old->count; i++)
        if (old->count - i <= MAX_FORMS)
            list_add(forms, old->items[i]);
    secrets_add_forms(forms, value);
    map_put(&secrets->forms, id, forms);
    if (old)
        free_forms(old);
}

void job_secrets_remember(const char *job, const char *id, const char *value)
{
    if (!job || strlen(value) < MIN_SECRET)
        return;
    pthread_mutex_lock(&lock);
    struct job_secrets *secrets = map_get(&jobs, job);
    if (secrets)
        add_value(secrets, id, value);
    pthread_mutex_unlock(&lock);
}

void job_secrets_list_forms(const char *job, const char *id, struct list *forms)
{
    if (!job || !job_count)
        return;
    pthread_mutex_lock(&lock);
    const struct job_secrets *secrets = map_get(&jobs, job);
    if (secrets) {
        MAP_EACH(item, &secrets->forms)
            if (!id || streq(item->key, id))
                list_extend(forms, item->value);
    }
    pthread_mutex_unlock(&lock);
}
