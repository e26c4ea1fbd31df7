build-o2/actors/job/calls/delegation.o: actors/job/calls/delegation.c \
 actors/job/calls/delegation.h actors/job/calls/open_call.h \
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
 config/tool_kinds.h config/tool_timeout.h store/blob_cache.h \
 config/resolved_agent.h config/config.h config/job_spec.h \
 store/job/state.h store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 actors/job/calls/results.h actors/job/internal.h \
 actors/job/calls/approval.h actors/job/calls/background_exits.h \
 actors/job/calls/tool_calls.h actors/job/calls/tool_servers.h \
 actors/job/calls/vm_file_calls.h actors/job/finish.h actors/job/phase.h \
 actors/job/job.h actors/events/bus.h store/inbox_type.h \
 actors/job/job_log.h actors/job/limits.h actors/job/next_step.h \
 actors/job/open.h actors/job/prepare.h actors/job/publish_step.h \
 actors/job/redacted_writes.h actors/job/secret_scan.h \
 actors/job/spending.h actors/job/subagents/subagents.h \
 actors/job/turn/turn.h actors/job/turn/compaction.h \
 actors/model/request.h actors/model/model_config.h config/model_family.h \
 actors/job/turn/recovery.h actors/job/vms/check.h \
 actors/job/vms/vm_upkeep.h actors/job/vms/vms.h base/log.h \
 store/job/spec.h
actors/job/calls/delegation.h:
actors/job/calls/open_call.h:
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
config/resolved_agent.h:
config/config.h:
config/job_spec.h:
store/job/state.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
actors/job/calls/results.h:
actors/job/internal.h:
actors/job/calls/approval.h:
actors/job/calls/background_exits.h:
actors/job/calls/tool_calls.h:
actors/job/calls/tool_servers.h:
actors/job/calls/vm_file_calls.h:
actors/job/finish.h:
actors/job/phase.h:
actors/job/job.h:
actors/events/bus.h:
store/inbox_type.h:
actors/job/job_log.h:
actors/job/limits.h:
actors/job/next_step.h:
actors/job/open.h:
actors/job/prepare.h:
actors/job/publish_step.h:
actors/job/redacted_writes.h:
actors/job/secret_scan.h:
actors/job/spending.h:
actors/job/subagents/subagents.h:
actors/job/turn/turn.h:
actors/job/turn/compaction.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
actors/job/turn/recovery.h:
actors/job/vms/check.h:
actors/job/vms/vm_upkeep.h:
actors/job/vms/vms.h:
base/log.h:
store/job/spec.h:
