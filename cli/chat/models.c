/* /model. */
#include "cli/chat/internal.h"

struct model_choice {
    struct chat *chat;
    char *name; /* empty to list the models */
};

static const char *current_model(const struct chat *chat, const cJSON *listing)
{
    const char *name = json_string(chat->next_params, "model", NULL);
    if (!name)
        name = json_string(chat->job, "model_entry", flag_text(chat->arguments, "--model"));
    return name ? name : json_string(listing, "default", "");
}

static void list_models(struct chat *chat, const cJSON *listing)
{
    const cJSON *model;
    cJSON_ArrayForEach(model, json_get(listing, "models")) {
        const char *name = json_string(model, "name", ""), *id = json_string(model, "model", "");
        screen_print(&chat->screen, NULL, "%s %s  %s",
                     streq(name, current_model(chat, listing)) ? "*" : " ", name,
                     streq(name, id) ? "" : id);
    }
    screen_print(&chat->screen, ANSI_DIM, "/model NAME switches to one.");
}

static bool is_listed(const cJSON *listing, const char *name)
{
    const cJSON *model;
    cJSON_ArrayForEach(model, json_get(listing, "models"))
        if (streq(json_string(model, "name", ""), name))
            return true;
    return false;
}

/* A name that is not listed may still be a vendor's. The next message finds that out. */
static void confirm_model(struct chat *chat, const cJSON *listing, const char *name)
{
    if (is_listed(listing, name))
        screen_print(&chat->screen, NULL, "Your next message goes to %s.", name);
    else
        screen_print(&chat->screen, ANSI_YELLOW,
                     "%s is not one that /model lists. Your next message tries it.", name);
}

static void on_listed(void *context, const cJSON *listing, const struct error *err)
{
    struct model_choice *choice = context;
    if (err)
        chat_print_error(choice->chat, err);
    else if (*choice->name)
        confirm_model(choice->chat, listing, choice->name);
    else
        list_models(choice->chat, listing);
    free(choice->name);
    free(choice);
}

void models_choose(struct chat *chat, const char *name)
{
    struct model_choice *choice = NEW(struct model_choice);
    cJSON *params = cJSON_CreateObject();
    *choice = (struct model_choice){chat, xstrdup(name)};
    if (*name)
        json_set_string(chat->next_params, "model", name);
    if (!session_job(chat->session))
        flag_to_param(chat->arguments, "--agent", params);
    session_call(chat->session, OP_LIST_MODELS, params, on_listed, choice);
}
