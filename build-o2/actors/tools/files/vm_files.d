build-o2/actors/tools/files/vm_files.o: actors/tools/files/vm_files.c \
 actors/tools/files/vm_files.h base/ignore.h base/strlist.h base/buf.h \
 base/alloc.h base/map.h overlay/memory_blobs.h overlay/blobs.h \
 base/error.h base/hash.h overlay/view.h overlay/tree.h base/json.h \
 base/limits.h actors/tools/files/memory_paths.h actors/tools/tool.h \
 actors/tools/arguments.h actors/tools/files/unreadable.h store/users.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h actors/tools/subagent.h \
 actors/vm/vm.h actors/runtime/actor.h actors/vm/record.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 vm/protocol.h config/tool_kinds.h config/tool_timeout.h \
 store/blob_cache.h base/path.h actors/tools/files/workspace.h \
 actors/tools/files/line_endings.h base/text.h vm/file_requests.h
actors/tools/files/vm_files.h:
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/map.h:
overlay/memory_blobs.h:
overlay/blobs.h:
base/error.h:
base/hash.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/limits.h:
actors/tools/files/memory_paths.h:
actors/tools/tool.h:
actors/tools/arguments.h:
actors/tools/files/unreadable.h:
store/users.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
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
actors/tools/files/workspace.h:
actors/tools/files/line_endings.h:
base/text.h:
vm/file_requests.h:
