build-o2/base/sse.o: base/sse.c base/sse.h base/buf.h base/alloc.h
base/sse.h:
base/buf.h:
base/alloc.h:
