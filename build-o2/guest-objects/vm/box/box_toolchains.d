build-o2/guest-objects/vm/box/box_toolchains.o: vm/box/box_toolchains.c \
 vm/box/box_toolchains.h base/strlist.h base/buf.h base/alloc.h
vm/box/box_toolchains.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
