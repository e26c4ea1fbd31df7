build-o2/actors/model/endpoint.o: actors/model/endpoint.c \
 actors/model/endpoint.h actors/model/credentials.h actors/model/auth.h \
 actors/model/platform.h actors/model/framing.h actors/model/aws_stream.h \
 base/sse.h base/buf.h base/alloc.h actors/model/model_config.h \
 base/json.h base/error.h base/strlist.h config/model_family.h \
 actors/model/request.h store/job/conversation.h actors/runtime/actor.h \
 base/map.h actors/model/dialect.h actors/model/reply.h store/job/usage.h \
 base/plain_http.h config/dummy_secret.h config/url_host.h config/hosts.h
actors/model/endpoint.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
base/buf.h:
base/alloc.h:
actors/model/model_config.h:
base/json.h:
base/error.h:
base/strlist.h:
config/model_family.h:
actors/model/request.h:
store/job/conversation.h:
actors/runtime/actor.h:
base/map.h:
actors/model/dialect.h:
actors/model/reply.h:
store/job/usage.h:
base/plain_http.h:
config/dummy_secret.h:
config/url_host.h:
config/hosts.h:
