build-o2/cli/client/local/batch.o: cli/client/local/batch.c \
 cli/batch/batch.h cli/batch/file.h base/map.h base/alloc.h \
 store/job_status.h base/json.h base/error.h base/strlist.h base/buf.h \
 cli/client/client.h actors/service/operations.h cli/context.h \
 actors/job/job.h actors/events/bus.h actors/runtime/actor.h \
 store/store.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/locks.h config/config.h \
 config/job_spec.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h cli/command.h cli/commands/table.h \
 cli/ui/console.h actors/budget/budget.h store/batches.h \
 actors/events/subscription.h base/log.h base/path.h cli/batch/results.h \
 cli/client/local/internal.h actors/service/service.h store/users.h \
 cli/client/transport.h cli/client/job.h cli/ui/terminal.h \
 cli/confine/confinement.h base/spawner.h
cli/batch/batch.h:
cli/batch/file.h:
base/map.h:
base/alloc.h:
store/job_status.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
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
config/config.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
actors/budget/budget.h:
store/batches.h:
actors/events/subscription.h:
base/log.h:
base/path.h:
cli/batch/results.h:
cli/client/local/internal.h:
actors/service/service.h:
store/users.h:
cli/client/transport.h:
cli/client/job.h:
cli/ui/terminal.h:
cli/confine/confinement.h:
base/spawner.h:
