build-o2/actors/model/model.o: actors/model/model.c actors/model/model.h \
 actors/model/request.h actors/model/model_config.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/model_family.h store/job/conversation.h actors/runtime/actor.h \
 base/map.h store/job/usage.h actors/model/endpoint.h \
 actors/model/credentials.h actors/model/auth.h actors/model/platform.h \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h
actors/model/model.h:
actors/model/request.h:
actors/model/model_config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/model_family.h:
store/job/conversation.h:
actors/runtime/actor.h:
base/map.h:
store/job/usage.h:
actors/model/endpoint.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
