build-o2/guest-objects/base/buf.o: base/buf.c base/buf.h base/alloc.h
base/buf.h:
base/alloc.h:
