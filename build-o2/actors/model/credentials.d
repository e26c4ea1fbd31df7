build-o2/actors/model/credentials.o: actors/model/credentials.c \
 actors/model/credentials.h actors/model/auth.h actors/model/platform.h \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h base/buf.h \
 base/alloc.h actors/model/model_config.h base/json.h base/error.h \
 base/strlist.h config/model_family.h actors/model/request.h \
 store/job/conversation.h actors/runtime/actor.h base/map.h base/clock.h \
 base/log.h base/text.h config/dummy_secret.h config/secret_cache.h \
 config/config.h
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
base/clock.h:
base/log.h:
base/text.h:
config/dummy_secret.h:
config/secret_cache.h:
config/config.h:
