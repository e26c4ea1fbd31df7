build-o2/actors/job/prompt/prompt.o: actors/job/prompt/prompt.c \
 actors/job/prompt/prompt.h actors/job/prompt/instructions.h base/map.h \
 base/alloc.h overlay/project_files.h overlay/view.h overlay/tree.h \
 base/json.h base/error.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h store/memory/view.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h config/resolved_agent.h \
 config/config.h config/job_spec.h store/job/state.h \
 store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 actors/job/prompt/environment.h actors/job/prompt/memory_prompt.h \
 actors/tools/tool.h actors/tools/arguments.h \
 actors/tools/files/unreadable.h base/ignore.h store/users.h \
 actors/tools/files/vm_files.h overlay/memory_blobs.h \
 actors/tools/subagent.h actors/vm/vm.h actors/runtime/actor.h \
 actors/vm/record.h vm/protocol.h config/tool_kinds.h \
 config/tool_timeout.h store/blob_cache.h base/embed.h base/text.h
actors/job/prompt/prompt.h:
actors/job/prompt/instructions.h:
base/map.h:
base/alloc.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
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
config/resolved_agent.h:
config/config.h:
config/job_spec.h:
store/job/state.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
actors/job/prompt/environment.h:
actors/job/prompt/memory_prompt.h:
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
base/embed.h:
base/text.h:
build-o2/actors/job/prompt/prompt.o: actors/job/prompt/system_prompt.md
actors/job/prompt/system_prompt.md:
build-o2/actors/job/prompt/prompt.o: actors/job/prompt/tools_prompt.md
actors/job/prompt/tools_prompt.md:
