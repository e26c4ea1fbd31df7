build-o2/cli/commands/serve.o: cli/commands/serve.c \
 actors/scheduler/retention.h actors/scheduler/config_snapshot.h \
 actors/job/job.h actors/events/bus.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h store/store.h base/json.h base/strlist.h \
 base/buf.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h \
 actors/model/http_attempt.h actors/model/dialect.h actors/model/reply.h \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h \
 actors/model/request.h actors/model/model_config.h config/model_family.h \
 store/job/conversation.h actors/model/endpoint.h \
 actors/model/credentials.h actors/model/auth.h actors/model/platform.h \
 actors/model/errors.h actors/runtime/http.h actors/scheduler/scheduler.h \
 actors/scheduler/webhook_sender.h actors/server/http/server.h \
 base/file.h base/log.h base/version.h cli/confine/confinement.h \
 base/spawner.h cli/context.h cli/command.h cli/commands/table.h \
 cli/ui/console.h store/queue.h
actors/scheduler/retention.h:
actors/scheduler/config_snapshot.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/store.h:
base/json.h:
base/strlist.h:
base/buf.h:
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
actors/model/http_attempt.h:
actors/model/dialect.h:
actors/model/reply.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
actors/model/endpoint.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/errors.h:
actors/runtime/http.h:
actors/scheduler/scheduler.h:
actors/scheduler/webhook_sender.h:
actors/server/http/server.h:
base/file.h:
base/log.h:
base/version.h:
cli/confine/confinement.h:
base/spawner.h:
cli/context.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
store/queue.h:
