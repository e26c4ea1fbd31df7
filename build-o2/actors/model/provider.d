build-o2/actors/model/provider.o: actors/model/provider.c \
 actors/model/http_attempt.h actors/model/dialect.h actors/model/reply.h \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h base/buf.h \
 base/alloc.h store/job/usage.h base/json.h base/error.h base/strlist.h \
 actors/model/request.h actors/model/model_config.h config/model_family.h \
 store/job/conversation.h actors/model/endpoint.h \
 actors/model/credentials.h actors/model/auth.h actors/model/platform.h \
 actors/runtime/actor.h base/map.h actors/model/errors.h \
 actors/runtime/http.h actors/model/model.h actors/model/rate_limit.h \
 base/clock.h base/log.h
actors/model/http_attempt.h:
actors/model/dialect.h:
actors/model/reply.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
base/buf.h:
base/alloc.h:
store/job/usage.h:
base/json.h:
base/error.h:
base/strlist.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
actors/model/endpoint.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/runtime/actor.h:
base/map.h:
actors/model/errors.h:
actors/runtime/http.h:
actors/model/model.h:
actors/model/rate_limit.h:
base/clock.h:
base/log.h:
