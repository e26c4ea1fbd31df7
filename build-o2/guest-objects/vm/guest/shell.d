build-o2/guest-objects/vm/guest/shell.o: vm/guest/shell.c \
 vm/guest/shell.h base/strlist.h base/buf.h base/alloc.h base/file.h \
 base/error.h base/path.h vm/box/box_layout.h vm/guest/guest.h \
 vm/protocol.h vm/guest/proxy.h
vm/guest/shell.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/path.h:
vm/box/box_layout.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/proxy.h:
