build-o2/actors/model/framing.o: actors/model/framing.c \
 actors/model/framing.h actors/model/aws_stream.h base/sse.h base/buf.h \
 base/alloc.h
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
base/buf.h:
base/alloc.h:
