build-o2/actors/model/model_config.o: actors/model/model_config.c \
 actors/model/model_config.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h config/model_family.h actors/model/auth.h \
 actors/model/platform.h actors/model/framing.h actors/model/aws_stream.h \
 base/sse.h actors/model/request.h store/job/conversation.h
actors/model/model_config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/model_family.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
actors/model/request.h:
store/job/conversation.h:
