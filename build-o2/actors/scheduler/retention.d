build-o2/actors/scheduler/retention.o: actors/scheduler/retention.c \
 actors/scheduler/retention.h actors/scheduler/config_snapshot.h \
 actors/job/job.h actors/events/bus.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h store/store.h base/json.h base/strlist.h \
 base/buf.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h config/config.h \
 config/job_spec.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h actors/model/http_attempt.h \
 actors/model/dialect.h actors/model/reply.h actors/model/framing.h \
 actors/model/aws_stream.h base/sse.h actors/model/request.h \
 actors/model/model_config.h config/model_family.h \
 store/job/conversation.h actors/model/endpoint.h \
 actors/model/credentials.h actors/model/auth.h actors/model/platform.h \
 actors/model/errors.h actors/runtime/http.h \
 actors/scheduler/remove_job.h actors/vm/orphan_gc.h actors/vm/record.h \
 base/log.h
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
actors/scheduler/remove_job.h:
actors/vm/orphan_gc.h:
actors/vm/record.h:
base/log.h:
