build-o2/image/layout.o: image/layout.c image/layout.h image/image.h \
 base/buf.h base/alloc.h base/error.h
image/layout.h:
image/image.h:
base/buf.h:
base/alloc.h:
base/error.h:
