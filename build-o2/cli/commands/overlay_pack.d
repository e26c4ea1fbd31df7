build-o2/cli/commands/overlay_pack.o: cli/commands/overlay_pack.c \
 base/file.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/path.h cli/command.h base/json.h base/map.h cli/commands/table.h \
 store/job_status.h cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h store/store.h overlay/blobs.h base/hash.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h cli/ui/console.h \
 overlay/archive.h overlay/memory_blobs.h overlay/overlay.h \
 overlay/merge.h overlay/overlay_set.h overlay/snapshot.h \
 overlay/withhold.h base/ignore.h store/job/spec.h \
 config/resolved_agent.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/path.h:
cli/command.h:
base/json.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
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
cli/ui/console.h:
overlay/archive.h:
overlay/memory_blobs.h:
overlay/overlay.h:
overlay/merge.h:
overlay/overlay_set.h:
overlay/snapshot.h:
overlay/withhold.h:
base/ignore.h:
store/job/spec.h:
config/resolved_agent.h:
