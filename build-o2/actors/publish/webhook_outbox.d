build-o2/actors/publish/webhook_outbox.o: actors/publish/webhook_outbox.c \
 actors/publish/webhook_outbox.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h store/store.h base/json.h base/strlist.h \
 base/buf.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/publish/webhook_signature.h actors/runtime/http_blocking.h \
 base/clock.h base/log.h config/secret_cache.h config/config.h \
 store/webhooks.h
actors/publish/webhook_outbox.h:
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
actors/publish/webhook_signature.h:
actors/runtime/http_blocking.h:
base/clock.h:
base/log.h:
config/secret_cache.h:
config/config.h:
store/webhooks.h:
