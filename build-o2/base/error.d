build-o2/base/error.o: base/error.c base/error.h base/alloc.h
base/error.h:
base/alloc.h:
