build-o2/cli/context.o: cli/context.c cli/context.h actors/job/job.h \
 actors/events/bus.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h store/store.h base/json.h base/strlist.h base/buf.h \
 overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h cli/command.h \
 cli/commands/table.h cli/ui/console.h actors/log_writer/log_writer.h \
 actors/model/model.h actors/model/request.h actors/model/model_config.h \
 config/model_family.h store/job/conversation.h \
 actors/scheduler/scheduler.h actors/scheduler/config_snapshot.h \
 actors/model/http_attempt.h actors/model/dialect.h actors/model/reply.h \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h \
 actors/model/endpoint.h actors/model/credentials.h actors/model/auth.h \
 actors/model/platform.h actors/model/errors.h actors/runtime/http.h \
 actors/vm/orphan_gc.h actors/vm/record.h actors/vm/warm_pool.h \
 base/log.h base/path.h cli/confine/confinement.h base/spawner.h \
 config/agent_graph.h config/resolved_agent.h store/job/spec.h
cli/context.h:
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
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
actors/log_writer/log_writer.h:
actors/model/model.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
actors/scheduler/scheduler.h:
actors/scheduler/config_snapshot.h:
actors/model/http_attempt.h:
actors/model/dialect.h:
actors/model/reply.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
actors/model/endpoint.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/errors.h:
actors/runtime/http.h:
actors/vm/orphan_gc.h:
actors/vm/record.h:
actors/vm/warm_pool.h:
base/log.h:
base/path.h:
cli/confine/confinement.h:
base/spawner.h:
config/agent_graph.h:
config/resolved_agent.h:
store/job/spec.h:
