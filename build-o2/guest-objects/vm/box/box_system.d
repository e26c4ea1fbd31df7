build-o2/guest-objects/vm/box/box_system.o: vm/box/box_system.c \
 vm/box/box_system.h base/strlist.h base/buf.h base/alloc.h base/file.h \
 base/error.h base/path.h vm/box/box_toolchains.h
vm/box/box_system.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/path.h:
vm/box/box_toolchains.h:
