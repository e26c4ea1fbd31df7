build-o2/cli/commands/diff.o: cli/commands/diff.c cli/commands/diff.h \
 cli/command.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/map.h cli/commands/table.h store/job_status.h \
 overlay/overlay.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h base/file.h base/text.h \
 cli/changes/job_changes.h cli/client/job.h cli/client/client.h \
 actors/service/operations.h cli/context.h actors/job/job.h \
 actors/events/bus.h actors/runtime/actor.h store/store.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/locks.h \
 config/config.h config/job_spec.h store/inbox_type.h store/job/usage.h \
 cli/ui/console.h cli/ui/terminal.h overlay/memory_blobs.h \
 overlay/pathspec.h cli/ui/transcript.h overlay/patch.h
cli/commands/diff.h:
cli/command.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/file.h:
base/text.h:
cli/changes/job_changes.h:
cli/client/job.h:
cli/client/client.h:
actors/service/operations.h:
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
config/config.h:
config/job_spec.h:
store/inbox_type.h:
store/job/usage.h:
cli/ui/console.h:
cli/ui/terminal.h:
overlay/memory_blobs.h:
overlay/pathspec.h:
cli/ui/transcript.h:
overlay/patch.h:
