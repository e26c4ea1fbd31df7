build-o2/guest-objects/base/alloc.o: base/alloc.c base/alloc.h
base/alloc.h:
