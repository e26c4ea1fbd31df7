build-o2/base/visible.o: base/visible.c base/visible.h base/buf.h \
 base/alloc.h base/text.h base/strlist.h
base/visible.h:
base/buf.h:
base/alloc.h:
base/text.h:
base/strlist.h:
