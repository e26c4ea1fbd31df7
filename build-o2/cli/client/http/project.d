build-o2/cli/client/http/project.o: cli/client/http/project.c \
 actors/job/project/snapshot_project.h config/job_spec.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/resolved_agent.h config/config.h overlay/snapshot.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h overlay/view.h store/store.h base/map.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h actors/service/job_spec.h actors/service/service.h \
 actors/service/operations.h store/users.h base/file.h base/log.h \
 base/path.h base/schema.h cli/client/http/internal.h \
 cli/client/http/server_link.h cli/client/transport.h cli/client/job.h \
 cli/client/client.h cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h store/inbox_type.h store/job/usage.h \
 cli/command.h cli/commands/table.h cli/ui/console.h cli/ui/terminal.h \
 cli/client/http/upload.h store/job/spec.h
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
actors/service/job_spec.h:
actors/service/service.h:
actors/service/operations.h:
store/users.h:
base/file.h:
base/log.h:
base/path.h:
base/schema.h:
cli/client/http/internal.h:
cli/client/http/server_link.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/ui/terminal.h:
cli/client/http/upload.h:
store/job/spec.h:
