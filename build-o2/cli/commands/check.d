build-o2/cli/commands/check.o: cli/commands/check.c \
 actors/broker/allowlist.h config/hosts.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h \
 actors/job/project/snapshot_project.h config/job_spec.h \
 config/resolved_agent.h config/config.h overlay/snapshot.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h overlay/view.h store/store.h base/map.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h actors/mcp/mcp.h actors/runtime/actor.h \
 actors/mcp/tool_list.h actors/tools/tool.h actors/tools/arguments.h \
 actors/tools/files/unreadable.h store/users.h \
 actors/tools/files/vm_files.h overlay/memory_blobs.h \
 actors/tools/subagent.h actors/vm/vm.h actors/vm/record.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 vm/protocol.h config/tool_kinds.h config/tool_timeout.h \
 store/blob_cache.h cli/commands/check_confinement.h cli/context.h \
 actors/job/job.h actors/events/bus.h store/inbox_type.h \
 store/job/usage.h cli/command.h cli/commands/table.h cli/ui/console.h \
 cli/commands/check_model.h cli/commands/check_programs.h \
 cli/confine/confinement.h base/spawner.h cli/fresh_vm.h \
 cli/ui/transcript.h config/secret_cache.h vm/box/box_layout.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 vm/drivers/container/container_args.h vm/drivers/container/engine.h
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/job/project/snapshot_project.h:
config/job_spec.h:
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
actors/mcp/mcp.h:
actors/runtime/actor.h:
actors/mcp/tool_list.h:
actors/tools/tool.h:
actors/tools/arguments.h:
actors/tools/files/unreadable.h:
store/users.h:
actors/tools/files/vm_files.h:
overlay/memory_blobs.h:
actors/tools/subagent.h:
actors/vm/vm.h:
actors/vm/record.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
vm/protocol.h:
config/tool_kinds.h:
config/tool_timeout.h:
store/blob_cache.h:
cli/commands/check_confinement.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/commands/check_model.h:
cli/commands/check_programs.h:
cli/confine/confinement.h:
base/spawner.h:
cli/fresh_vm.h:
cli/ui/transcript.h:
config/secret_cache.h:
vm/box/box_layout.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/container/container_args.h:
vm/drivers/container/engine.h:
