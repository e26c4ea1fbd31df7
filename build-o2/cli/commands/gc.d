build-o2/cli/commands/gc.o: cli/commands/gc.c \
 actors/scheduler/remove_job.h store/store.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h actors/vm/orphan_gc.h \
 actors/vm/record.h overlay/tree.h base/limits.h cli/context.h \
 actors/job/job.h actors/events/bus.h actors/runtime/actor.h \
 config/config.h config/job_spec.h overlay/view.h store/inbox_type.h \
 store/job/usage.h cli/command.h cli/commands/table.h cli/ui/console.h \
 overlay/receipt.h overlay/memory_blobs.h overlay/overlay.h \
 store/blob_gc.h
actors/scheduler/remove_job.h:
store/store.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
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
actors/vm/orphan_gc.h:
actors/vm/record.h:
overlay/tree.h:
base/limits.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
config/config.h:
config/job_spec.h:
overlay/view.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
overlay/receipt.h:
overlay/memory_blobs.h:
overlay/overlay.h:
store/blob_gc.h:
