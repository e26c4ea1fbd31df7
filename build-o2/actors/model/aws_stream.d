build-o2/actors/model/aws_stream.o: actors/model/aws_stream.c \
 actors/model/aws_stream.h base/sse.h base/buf.h base/alloc.h base/hash.h \
 base/json.h base/error.h base/strlist.h
actors/model/aws_stream.h:
base/sse.h:
base/buf.h:
base/alloc.h:
base/hash.h:
base/json.h:
base/error.h:
base/strlist.h:
