build-o2/guest-objects/base/error.o: base/error.c base/error.h \
 base/alloc.h
base/error.h:
base/alloc.h:
