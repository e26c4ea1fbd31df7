build-o2/cli/client/local/transport.o: cli/client/local/transport.c \
 base/log.h base/error.h base/alloc.h cli/changes/destination.h \
 cli/command.h base/json.h base/strlist.h base/buf.h base/map.h \
 cli/commands/table.h store/job_status.h cli/client/local/internal.h \
 actors/service/service.h actors/service/operations.h config/config.h \
 config/job_spec.h store/users.h store/store.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/locks.h cli/client/transport.h cli/client/job.h \
 cli/client/client.h cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h cli/ui/console.h cli/ui/terminal.h \
 store/job/approval.h store/job/export.h
base/log.h:
base/error.h:
base/alloc.h:
cli/changes/destination.h:
cli/command.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
cli/client/local/internal.h:
actors/service/service.h:
actors/service/operations.h:
config/config.h:
config/job_spec.h:
store/users.h:
store/store.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/locks.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/ui/console.h:
cli/ui/terminal.h:
store/job/approval.h:
store/job/export.h:
