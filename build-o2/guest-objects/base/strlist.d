build-o2/guest-objects/base/strlist.o: base/strlist.c base/strlist.h \
 base/buf.h base/alloc.h
base/strlist.h:
base/buf.h:
base/alloc.h:
