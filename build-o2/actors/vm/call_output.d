build-o2/actors/vm/call_output.o: actors/vm/call_output.c actors/vm/vm.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 actors/vm/record.h overlay/tree.h base/json.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h store/store.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h overlay/view.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h vm/protocol.h base/file.h base/text.h \
 config/secret_cache.h config/config.h
actors/vm/vm.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
actors/vm/record.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
overlay/view.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
vm/protocol.h:
base/file.h:
base/text.h:
config/secret_cache.h:
config/config.h:
