build-o2/image/child.o: image/child.c base/confine.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/file.h image/layout.h \
 image/image.h image/picture.h image/report.h
base/confine.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
image/layout.h:
image/image.h:
image/picture.h:
image/report.h:
