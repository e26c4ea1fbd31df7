build-o2/image/webp.o: image/webp.c image/picture.h base/buf.h \
 base/alloc.h image/report.h image/image.h base/error.h
image/picture.h:
base/buf.h:
base/alloc.h:
image/report.h:
image/image.h:
base/error.h:
