build-o2/overlay/fields.o: overlay/fields.c overlay/fields.h \
 base/strlist.h base/buf.h base/alloc.h
overlay/fields.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
