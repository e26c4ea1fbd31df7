build-o2/guest-objects/vm/guest/box/box_renames.o: \
 vm/guest/box/box_renames.c vm/guest/box/box_renames.h \
 vm/guest/box/box_supervisor.h base/alloc.h base/file.h base/error.h \
 base/strlist.h base/buf.h base/file_copy.h vm/box/box_layout.h
vm/guest/box/box_renames.h:
vm/guest/box/box_supervisor.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/file_copy.h:
vm/box/box_layout.h:
