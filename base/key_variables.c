#include "base/key_variables.h"

#include <pthread.h>

#include "base/strlist.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list names;

void key_variables_add(const char *name)
{
    pthread_mutex_lock(&lock);
    if (name)
        list_add_once(&names, name);
    pthread_mutex_unlock(&lock);
}

bool key_variables_has(const char *name)
{
    pthread_mutex_lock(&lock);
    bool has = list_has(&names, name);
    pthread_mutex_unlock(&lock);
    return has || streq(name, "ANTHROPIC_API_KEY") || streq(name, "OPENAI_API_KEY");
}
