build-o2/actors/tools/files/memory_paths.o: \
 actors/tools/files/memory_paths.c actors/tools/files/memory_paths.h \
 actors/tools/tool.h actors/tools/arguments.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h actors/tools/files/unreadable.h \
 base/ignore.h store/users.h store/store.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/tools/files/vm_files.h overlay/memory_blobs.h overlay/view.h \
 overlay/tree.h base/limits.h actors/tools/subagent.h actors/vm/vm.h \
 actors/runtime/actor.h actors/vm/record.h store/memory/view.h \
 overlay/project_files.h store/memory/memory.h vm/protocol.h \
 config/tool_kinds.h config/tool_timeout.h store/blob_cache.h base/path.h
actors/tools/files/memory_paths.h:
actors/tools/tool.h:
actors/tools/arguments.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/tools/files/unreadable.h:
base/ignore.h:
store/users.h:
store/store.h:
base/map.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/tools/files/vm_files.h:
overlay/memory_blobs.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
actors/tools/subagent.h:
actors/vm/vm.h:
actors/runtime/actor.h:
actors/vm/record.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
vm/protocol.h:
config/tool_kinds.h:
config/tool_timeout.h:
store/blob_cache.h:
base/path.h:
