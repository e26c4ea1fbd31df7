build-o2/actors/model/request.o: actors/model/request.c \
 actors/model/request.h actors/model/model_config.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/model_family.h store/job/conversation.h actors/model/dialect.h \
 actors/model/reply.h actors/model/framing.h actors/model/aws_stream.h \
 base/sse.h store/job/usage.h actors/model/platform.h base/map.h
actors/model/request.h:
actors/model/model_config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/model_family.h:
store/job/conversation.h:
actors/model/dialect.h:
actors/model/reply.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
store/job/usage.h:
actors/model/platform.h:
base/map.h:
