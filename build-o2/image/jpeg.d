build-o2/image/jpeg.o: image/jpeg.c image/layout.h image/image.h \
 base/buf.h base/alloc.h base/error.h image/picture.h image/report.h
image/layout.h:
image/image.h:
base/buf.h:
base/alloc.h:
base/error.h:
image/picture.h:
image/report.h:
