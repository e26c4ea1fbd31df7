build-o2/base/alloc.o: base/alloc.c base/alloc.h
base/alloc.h:
