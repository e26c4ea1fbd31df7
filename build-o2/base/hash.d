build-o2/base/hash.o: base/hash.c base/hash.h base/buf.h base/alloc.h
base/hash.h:
base/buf.h:
base/alloc.h:
