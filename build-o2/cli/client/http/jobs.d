build-o2/cli/client/http/jobs.o: cli/client/http/jobs.c \
 actors/service/service.h actors/service/operations.h config/config.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/job_spec.h store/users.h store/store.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/file.h base/log.h \
 base/path.h cli/changes/destination.h cli/command.h cli/commands/table.h \
 cli/client/http/internal.h cli/client/http/server_link.h \
 cli/client/transport.h cli/client/job.h cli/client/client.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h cli/ui/console.h cli/ui/terminal.h \
 cli/client/http/upload.h store/job/export.h store/job/spec.h \
 config/resolved_agent.h
actors/service/service.h:
actors/service/operations.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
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
base/file.h:
base/log.h:
base/path.h:
cli/changes/destination.h:
cli/command.h:
cli/commands/table.h:
cli/client/http/internal.h:
cli/client/http/server_link.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/ui/console.h:
cli/ui/terminal.h:
cli/client/http/upload.h:
store/job/export.h:
store/job/spec.h:
config/resolved_agent.h:
