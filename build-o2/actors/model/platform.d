build-o2/actors/model/platform.o: actors/model/platform.c \
 actors/model/platform.h actors/model/framing.h actors/model/aws_stream.h \
 base/sse.h base/buf.h base/alloc.h actors/model/model_config.h \
 base/json.h base/error.h base/strlist.h config/model_family.h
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
