build-o2/cli/commands/rm.o: cli/commands/rm.c base/clock.h \
 cli/client/job.h cli/client/client.h actors/service/operations.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 store/store.h base/json.h base/strlist.h base/buf.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h config/config.h \
 config/job_spec.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h cli/command.h cli/commands/table.h \
 cli/ui/console.h cli/ui/terminal.h
base/clock.h:
cli/client/job.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/store.h:
base/json.h:
base/strlist.h:
base/buf.h:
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
cli/ui/terminal.h:
