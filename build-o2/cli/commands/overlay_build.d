build-o2/cli/commands/overlay_build.o: cli/commands/overlay_build.c \
 actors/job/project/known_secrets.h config/config.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h overlay/withhold.h \
 base/ignore.h actors/job/project/snapshot_project.h config/job_spec.h \
 config/resolved_agent.h overlay/snapshot.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/view.h store/store.h base/map.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h actors/service/job_spec.h actors/service/service.h \
 actors/service/operations.h store/users.h base/path.h base/text.h \
 base/wildcard.h cli/changes/destination.h cli/command.h \
 cli/commands/table.h cli/confine/confinement.h base/spawner.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h store/inbox_type.h store/job/usage.h \
 cli/ui/console.h cli/fresh_vm.h actors/vm/vm.h actors/vm/record.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 vm/protocol.h cli/job_flags.h overlay/apply.h overlay/memory_blobs.h \
 overlay/overlay.h overlay/pathspec.h overlay/merge.h \
 overlay/overlay_set.h store/job/spec.h
actors/job/project/known_secrets.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/withhold.h:
base/ignore.h:
actors/job/project/snapshot_project.h:
config/job_spec.h:
config/resolved_agent.h:
overlay/snapshot.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/view.h:
store/store.h:
base/map.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/service/job_spec.h:
actors/service/service.h:
actors/service/operations.h:
store/users.h:
base/path.h:
base/text.h:
base/wildcard.h:
cli/changes/destination.h:
cli/command.h:
cli/commands/table.h:
cli/confine/confinement.h:
base/spawner.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
store/inbox_type.h:
store/job/usage.h:
cli/ui/console.h:
cli/fresh_vm.h:
actors/vm/vm.h:
actors/vm/record.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
vm/protocol.h:
cli/job_flags.h:
overlay/apply.h:
overlay/memory_blobs.h:
overlay/overlay.h:
overlay/pathspec.h:
overlay/merge.h:
overlay/overlay_set.h:
store/job/spec.h:
