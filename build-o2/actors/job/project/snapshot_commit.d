build-o2/actors/job/project/snapshot_commit.o: \
 actors/job/project/snapshot_commit.c \
 actors/job/project/snapshot_commit.h \
 actors/job/project/snapshot_project.h config/job_spec.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/resolved_agent.h config/config.h overlay/snapshot.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h overlay/view.h store/store.h base/map.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h base/log.h base/path.h config/secret_cache.h \
 overlay/git/repository.h
actors/job/project/snapshot_commit.h:
actors/job/project/snapshot_project.h:
config/job_spec.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/resolved_agent.h:
config/config.h:
overlay/snapshot.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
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
base/log.h:
base/path.h:
config/secret_cache.h:
overlay/git/repository.h:
