build-o2/actors/job/project/known_secrets.o: \
 actors/job/project/known_secrets.c actors/job/project/known_secrets.h \
 config/config.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h overlay/withhold.h base/ignore.h actors/model/credentials.h \
 actors/model/auth.h actors/model/platform.h actors/model/framing.h \
 actors/model/aws_stream.h base/sse.h actors/model/model_config.h \
 config/model_family.h actors/model/request.h store/job/conversation.h \
 actors/runtime/actor.h base/map.h base/log.h config/secret_cache.h
actors/job/project/known_secrets.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/withhold.h:
base/ignore.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
actors/model/model_config.h:
config/model_family.h:
actors/model/request.h:
store/job/conversation.h:
actors/runtime/actor.h:
base/map.h:
base/log.h:
config/secret_cache.h:
