#include "cli/fresh_vm.h"

int fresh_vm_claim(struct context *context, cJSON *params, struct error *err)
{
    char *owner = context_new_owner(context, "/room-", err);
    if (!owner)
        return -1;
    json_set_string(params, "job", owner);
    free(owner);
    return 0;
}

struct message *fresh_vm_run(struct context *context, cJSON *params, struct vm_call *call)
{
    json_set_number(params, "epoch", 1);
    cJSON *settings = json_get(params, "settings");
    json_set_number(settings, "orphan_s", MIN(json_number(settings, "orphan_s", 60), 60));
    actor_id vm = vm_spawn(context->self, (struct vm_options){.store = context->services.store,
                                                              .params = params,
                                                              .clean_room = true});
    call->id = 1;
    struct message *reply = context_ask(context, vm, &vm_run, call);
    struct message *ended = context_ask(context, vm, &vm_end, NULL);
    if (ended->err) {
        error_context(ended->err, "warning: the VM is left, and `reins gc` will try again");
        print_error(ended->err);
    }
    message_free(ended);
    actor_stop(vm);
    return reply;
}
