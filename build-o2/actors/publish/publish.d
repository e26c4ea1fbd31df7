build-o2/actors/publish/publish.o: actors/publish/publish.c \
 actors/publish/internal.h actors/publish/publish.h config/config.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 store/job/state.h base/map.h config/job_spec.h overlay/view.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h overlay/git/run.h base/spawner.h base/clock.h base/file.h \
 base/log.h base/path.h config/resolved_agent.h overlay/git/repository.h \
 overlay/snapshot.h overlay/withhold.h base/ignore.h store/audit.h \
 store/job/summary.h store/vm_records.h
actors/publish/internal.h:
actors/publish/publish.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
store/job/state.h:
base/map.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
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
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
overlay/git/run.h:
base/spawner.h:
base/clock.h:
base/file.h:
base/log.h:
base/path.h:
config/resolved_agent.h:
overlay/git/repository.h:
overlay/snapshot.h:
overlay/withhold.h:
base/ignore.h:
store/audit.h:
store/job/summary.h:
store/vm_records.h:
