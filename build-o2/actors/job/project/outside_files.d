build-o2/actors/job/project/outside_files.o: \
 actors/job/project/outside_files.c actors/job/project/outside_files.h \
 overlay/snapshot.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h actors/job/prompt/instructions.h \
 base/map.h overlay/project_files.h overlay/view.h store/memory/view.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/credential_files.h base/file.h base/log.h base/markdown.h \
 base/path.h base/text.h config/secret_cache.h config/config.h \
 overlay/git/run.h base/spawner.h store/memory/skills.h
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
actors/job/prompt/instructions.h:
base/map.h:
overlay/project_files.h:
overlay/view.h:
store/memory/view.h:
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
base/credential_files.h:
base/file.h:
base/log.h:
base/markdown.h:
base/path.h:
base/text.h:
config/secret_cache.h:
config/config.h:
overlay/git/run.h:
base/spawner.h:
store/memory/skills.h:
