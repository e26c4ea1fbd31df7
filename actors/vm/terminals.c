/* Channels for `reins ssh` sessions and for services. What passes through them is not read here. */
#include <sys/socket.h>
#include <unistd.h>

#include "actors/vm/internal.h"

void vm_on_attach(void *self, struct message *note)
{
    struct vm *vm = self;
    struct terminal_session *session = note->body;
    *PUSH(vm->waiting_terminals, vm->waiting_terminal_count) = session->socket;
    session->socket = -1;
    vm_advance(vm);
}

void vm_on_serve(void *self, struct message *note)
{
    struct vm *vm = self;
    struct terminal_session *service = note->body;
    vm->services.link = vm->link;
    if (vm->link)
        channel_table_open(&vm->services, service->socket, CHANNEL_TERMINAL);
    else
        vm_refuse_terminal(service->socket, &(struct error){.cause = "the VM cannot be reached"});
    service->socket = -1;
}

void vm_open_waiting_terminals(struct vm *vm)
{
    if (!vm->waiting_terminal_count)
        return;
    vm->had_terminal = true;
    while (vm->waiting_terminal_count)
        channel_table_open(&vm->channel_table, vm->waiting_terminals[--vm->waiting_terminal_count],
                           CHANNEL_TERMINAL);
    vm_mark_active(vm);
}

void vm_refuse_terminal(int socket, const struct error *why)
{
    struct buf frame = {0};
    char *text = error_text(why);
    frame_begin(&frame, FRAME_FAULT, 0, 0);
    frame_put_text(&frame, text);
    frame_end(&frame, 0);
    send(socket, frame.data, frame.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(socket);
    buf_release(&frame);
    free(text);
}

void vm_refuse_waiting_terminals(struct vm *vm, const struct error *why)
{
    if (!vm->waiting_terminal_count)
        return;
    while (vm->waiting_terminal_count)
        vm_refuse_terminal(vm->waiting_terminals[--vm->waiting_terminal_count], why);
    vm_on_terminal_closed(vm);
}

void vm_on_terminal_closed(void *self)
{
    struct vm *vm = self;
    vm_tell_parent(vm, vm->channel_table.count || vm->waiting_terminal_count
                           ? VM_FILES_MAY_HAVE_CHANGED
                           : VM_LAST_TERMINAL_CLOSED);
}
