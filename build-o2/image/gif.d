build-o2/image/gif.o: image/gif.c image/picture.h base/buf.h base/alloc.h \
 image/report.h image/image.h base/error.h
image/picture.h:
base/buf.h:
base/alloc.h:
image/report.h:
image/image.h:
base/error.h:
