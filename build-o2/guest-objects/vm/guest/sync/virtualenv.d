build-o2/guest-objects/vm/guest/sync/virtualenv.o: \
 vm/guest/sync/virtualenv.c vm/guest/sync/virtualenv.h base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h
vm/guest/sync/virtualenv.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
