build-o2/base/text.o: base/text.c base/text.h base/strlist.h base/buf.h \
 base/alloc.h
base/text.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
