build-o2/guest-objects/vm/guest/box/box_disk.o: vm/guest/box/box_disk.c \
 base/file.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/file_copy.h vm/box/box_layout.h vm/guest/guest.h vm/protocol.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file_copy.h:
vm/box/box_layout.h:
vm/guest/guest.h:
vm/protocol.h:
