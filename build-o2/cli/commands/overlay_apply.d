build-o2/cli/commands/overlay_apply.o: cli/commands/overlay_apply.c \
 cli/changes/apply_overlay.h actors/publish/delivery_checks.h \
 config/config.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h overlay/overlay.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h cli/command.h base/map.h \
 cli/commands/table.h store/job_status.h overlay/apply.h \
 overlay/memory_blobs.h overlay/pathspec.h cli/changes/destination.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/locks.h config/job_spec.h \
 store/inbox_type.h store/job/usage.h cli/ui/console.h overlay/archive.h
cli/changes/apply_overlay.h:
actors/publish/delivery_checks.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
cli/command.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
overlay/apply.h:
overlay/memory_blobs.h:
overlay/pathspec.h:
cli/changes/destination.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/locks.h:
config/job_spec.h:
store/inbox_type.h:
store/job/usage.h:
cli/ui/console.h:
overlay/archive.h:
