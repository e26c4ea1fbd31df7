build-o2/cli/confine/confinement.o: cli/confine/confinement.c \
 cli/confine/confinement.h base/spawner.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h cli/context.h actors/job/job.h \
 actors/events/bus.h actors/runtime/actor.h base/map.h store/store.h \
 base/json.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h cli/command.h \
 cli/commands/table.h cli/ui/console.h base/confine.h base/file.h \
 base/log.h base/path.h store/inbox.h store/vm_records.h
cli/confine/confinement.h:
base/spawner.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/map.h:
store/store.h:
base/json.h:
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
base/confine.h:
base/file.h:
base/log.h:
base/path.h:
store/inbox.h:
store/vm_records.h:
