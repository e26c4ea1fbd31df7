build-o2/base/front_matter.o: base/front_matter.c base/front_matter.h \
 base/strlist.h base/buf.h base/alloc.h
base/front_matter.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
