build-o2/guest-objects/vm/guest/box/box_idmap.o: vm/guest/box/box_idmap.c \
 vm/guest/box/box_idmap.h base/file.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h
vm/guest/box/box_idmap.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
