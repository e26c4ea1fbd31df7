build-o2/cli/confine/files.o: cli/confine/files.c \
 actors/job/project/outside_files.h overlay/snapshot.h overlay/tree.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h base/file.h base/path.h cli/confine/confinement.h \
 base/spawner.h cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h base/map.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h store/inbox_type.h \
 store/job/usage.h cli/command.h cli/commands/table.h cli/ui/console.h \
 overlay/git/worktree.h overlay/inputs.h vm/drivers/local/user_paths.h \
 vm/box/box_toolchains.h
actors/job/project/outside_files.h:
overlay/snapshot.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/file.h:
base/path.h:
cli/confine/confinement.h:
base/spawner.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/map.h:
store/store.h:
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
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
overlay/git/worktree.h:
overlay/inputs.h:
vm/drivers/local/user_paths.h:
vm/box/box_toolchains.h:
