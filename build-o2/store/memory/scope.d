build-o2/store/memory/scope.o: store/memory/scope.c store/memory/scope.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/job_spec.h base/file.h base/log.h base/path.h base/text.h \
 overlay/git/repository.h overlay/snapshot.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 overlay/git/run.h base/spawner.h overlay/git/worktree.h base/map.h \
 overlay/inputs.h store/job/summary.h store/job/state.h overlay/view.h \
 store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h
store/memory/scope.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
base/file.h:
base/log.h:
base/path.h:
base/text.h:
overlay/git/repository.h:
overlay/snapshot.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
overlay/git/run.h:
base/spawner.h:
overlay/git/worktree.h:
base/map.h:
overlay/inputs.h:
store/job/summary.h:
store/job/state.h:
overlay/view.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
