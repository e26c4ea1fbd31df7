build-o2/actors/job/prompt/environment.o: actors/job/prompt/environment.c \
 actors/job/prompt/environment.h config/resolved_agent.h config/config.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/job_spec.h store/job/state.h base/map.h overlay/view.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/broker/allowlist.h config/hosts.h actors/tools/tool.h \
 actors/tools/arguments.h actors/tools/files/unreadable.h base/ignore.h \
 store/users.h actors/tools/files/vm_files.h overlay/memory_blobs.h \
 actors/tools/subagent.h actors/vm/vm.h actors/runtime/actor.h \
 actors/vm/record.h vm/protocol.h config/tool_kinds.h \
 config/tool_timeout.h store/blob_cache.h actors/vm/params.h vm/driver.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h base/file.h base/path.h \
 base/text.h store/job/summary.h vm/box/box_layout.h \
 vm/drivers/local/toolchains.h vm/drivers/local/layers.h
actors/job/prompt/environment.h:
config/resolved_agent.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
store/job/state.h:
base/map.h:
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
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/broker/allowlist.h:
config/hosts.h:
actors/tools/tool.h:
actors/tools/arguments.h:
actors/tools/files/unreadable.h:
base/ignore.h:
store/users.h:
actors/tools/files/vm_files.h:
overlay/memory_blobs.h:
actors/tools/subagent.h:
actors/vm/vm.h:
actors/runtime/actor.h:
actors/vm/record.h:
vm/protocol.h:
config/tool_kinds.h:
config/tool_timeout.h:
store/blob_cache.h:
actors/vm/params.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
base/file.h:
base/path.h:
base/text.h:
store/job/summary.h:
vm/box/box_layout.h:
vm/drivers/local/toolchains.h:
vm/drivers/local/layers.h:
