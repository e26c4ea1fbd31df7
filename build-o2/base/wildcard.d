build-o2/base/wildcard.o: base/wildcard.c base/wildcard.h base/strlist.h \
 base/buf.h base/alloc.h
base/wildcard.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
