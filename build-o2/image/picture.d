build-o2/image/picture.o: image/picture.c image/picture.h base/buf.h \
 base/alloc.h base/file.h base/error.h base/strlist.h image/layout.h \
 image/image.h
image/picture.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
image/layout.h:
image/image.h:
