build-o2/cli/commands/batch.o: cli/commands/batch.c cli/batch/batch.h \
 cli/batch/file.h base/map.h base/alloc.h store/job_status.h base/json.h \
 base/error.h base/strlist.h base/buf.h cli/client/client.h \
 actors/service/operations.h cli/context.h actors/job/job.h \
 actors/events/bus.h actors/runtime/actor.h store/store.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/locks.h config/config.h config/job_spec.h \
 overlay/view.h overlay/tree.h base/limits.h store/inbox_type.h \
 store/job/usage.h cli/command.h cli/commands/table.h cli/ui/console.h \
 base/clock.h base/log.h cli/job_flags.h cli/ui/batch_progress.h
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
base/clock.h:
base/log.h:
cli/job_flags.h:
cli/ui/batch_progress.h:
