build-o2/actors/scheduler/budgets.o: actors/scheduler/budgets.c \
 actors/budget/budget.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h store/batches.h config/config.h base/json.h base/strlist.h \
 base/buf.h store/store.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/scheduler/internal.h actors/scheduler/claim.h \
 actors/scheduler/config_snapshot.h actors/job/job.h actors/events/bus.h \
 config/job_spec.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h actors/model/http_attempt.h \
 actors/model/dialect.h actors/model/reply.h actors/model/framing.h \
 actors/model/aws_stream.h base/sse.h actors/model/request.h \
 actors/model/model_config.h config/model_family.h \
 store/job/conversation.h actors/model/endpoint.h \
 actors/model/credentials.h actors/model/auth.h actors/model/platform.h \
 actors/model/errors.h actors/runtime/http.h actors/scheduler/run_queue.h \
 actors/scheduler/scheduler.h store/users.h
actors/budget/budget.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/batches.h:
config/config.h:
base/json.h:
base/strlist.h:
base/buf.h:
store/store.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/scheduler/internal.h:
actors/scheduler/claim.h:
actors/scheduler/config_snapshot.h:
actors/job/job.h:
actors/events/bus.h:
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
actors/scheduler/run_queue.h:
actors/scheduler/scheduler.h:
store/users.h:
