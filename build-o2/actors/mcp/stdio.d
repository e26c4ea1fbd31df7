build-o2/actors/mcp/stdio.o: actors/mcp/stdio.c actors/mcp/transport.h \
 actors/mcp/mcp.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h base/json.h base/strlist.h base/buf.h actors/vm/vm.h \
 actors/vm/record.h overlay/tree.h base/limits.h overlay/blobs.h \
 base/hash.h store/store.h store/db/database.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h overlay/view.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h vm/protocol.h base/file.h base/spawner.h
actors/mcp/transport.h:
actors/mcp/mcp.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/json.h:
base/strlist.h:
base/buf.h:
actors/vm/vm.h:
actors/vm/record.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/store.h:
store/db/database.h:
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
base/spawner.h:
