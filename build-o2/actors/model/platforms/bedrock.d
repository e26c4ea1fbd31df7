build-o2/actors/model/platforms/bedrock.o: \
 actors/model/platforms/bedrock.c actors/model/auth.h \
 actors/model/platform.h actors/model/framing.h actors/model/aws_stream.h \
 base/sse.h base/buf.h base/alloc.h actors/model/model_config.h \
 base/json.h base/error.h base/strlist.h config/model_family.h \
 actors/model/request.h store/job/conversation.h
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
