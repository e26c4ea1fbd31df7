build-o2/cli/client/local/run_job.o: cli/client/local/run_job.c \
 actors/budget/budget.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h store/batches.h config/config.h base/json.h base/strlist.h \
 base/buf.h store/store.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/events/subscription.h actors/events/bus.h base/clock.h base/log.h \
 base/path.h cli/client/local/internal.h actors/service/service.h \
 actors/service/operations.h config/job_spec.h store/users.h \
 cli/client/transport.h cli/client/job.h cli/client/client.h \
 cli/context.h actors/job/job.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h cli/command.h \
 cli/commands/table.h cli/ui/console.h cli/ui/terminal.h \
 cli/confine/confinement.h base/spawner.h cli/ui/progress.h \
 cli/ui/transcript.h store/inbox.h
actors/budget/budget.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/batches.h:
config/config.h:
base/json.h:
base/strlist.h:
base/buf.h:
store/store.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/events/subscription.h:
actors/events/bus.h:
base/clock.h:
base/log.h:
base/path.h:
cli/client/local/internal.h:
actors/service/service.h:
actors/service/operations.h:
config/job_spec.h:
store/users.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
cli/context.h:
actors/job/job.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/ui/terminal.h:
cli/confine/confinement.h:
base/spawner.h:
cli/ui/progress.h:
cli/ui/transcript.h:
store/inbox.h:
