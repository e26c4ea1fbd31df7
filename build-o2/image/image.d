build-o2/image/image.o: image/image.c image/image.h base/buf.h \
 base/alloc.h base/error.h base/file.h base/strlist.h base/spawner.h \
 base/text.h image/layout.h image/report.h
image/image.h:
base/buf.h:
base/alloc.h:
base/error.h:
base/file.h:
base/strlist.h:
base/spawner.h:
base/text.h:
image/layout.h:
image/report.h:
