build-o2/vm/box/box_cgroup.o: vm/box/box_cgroup.c vm/box/box_cgroup.h \
 base/error.h base/alloc.h base/file.h base/strlist.h base/buf.h \
 base/path.h
vm/box/box_cgroup.h:
base/error.h:
base/alloc.h:
base/file.h:
base/strlist.h:
base/buf.h:
base/path.h:
