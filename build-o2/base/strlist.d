build-o2/base/strlist.o: base/strlist.c base/strlist.h base/buf.h \
 base/alloc.h
base/strlist.h:
base/buf.h:
base/alloc.h:
