build-o2/guest-objects/vm/guest/box/box_mounts.o: \
 vm/guest/box/box_mounts.c vm/guest/box/box_mounts.h base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/file_copy.h \
 base/path.h vm/box/box_layout.h vm/guest/box/box_idmap.h \
 vm/guest/box/box_renames.h vm/guest/box/box_supervisor.h
vm/guest/box/box_mounts.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file_copy.h:
base/path.h:
vm/box/box_layout.h:
vm/guest/box/box_idmap.h:
vm/guest/box/box_renames.h:
vm/guest/box/box_supervisor.h:
