build-o2/actors/model/reply.o: actors/model/reply.c actors/model/reply.h \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h base/buf.h \
 base/alloc.h store/job/usage.h base/json.h base/error.h base/strlist.h \
 actors/model/dialect.h actors/model/request.h \
 actors/model/model_config.h config/model_family.h \
 store/job/conversation.h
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
actors/model/dialect.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
