build-o2/cli/client/http/attend.o: cli/client/http/attend.c base/clock.h \
 base/file.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/log.h base/path.h cli/client/http/internal.h \
 cli/client/http/server_link.h cli/client/transport.h cli/client/job.h \
 cli/client/client.h actors/service/operations.h cli/context.h \
 actors/job/job.h actors/events/bus.h actors/runtime/actor.h base/map.h \
 store/store.h base/json.h overlay/blobs.h base/hash.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h config/config.h config/job_spec.h overlay/view.h \
 overlay/tree.h base/limits.h store/inbox_type.h store/job/usage.h \
 cli/command.h cli/commands/table.h cli/ui/console.h cli/ui/terminal.h \
 cli/ui/job_report.h cli/ui/progress.h cli/ui/transcript.h \
 overlay/archive.h overlay/memory_blobs.h overlay/overlay.h \
 overlay/patch.h
base/clock.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/log.h:
base/path.h:
cli/client/http/internal.h:
cli/client/http/server_link.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/map.h:
store/store.h:
base/json.h:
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
config/config.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/ui/terminal.h:
cli/ui/job_report.h:
cli/ui/progress.h:
cli/ui/transcript.h:
overlay/archive.h:
overlay/memory_blobs.h:
overlay/overlay.h:
overlay/patch.h:
