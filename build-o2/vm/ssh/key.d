build-o2/vm/ssh/key.o: vm/ssh/key.c vm/ssh/key.h base/buf.h base/alloc.h \
 base/error.h base/file.h base/strlist.h base/hash.h
vm/ssh/key.h:
base/buf.h:
base/alloc.h:
base/error.h:
base/file.h:
base/strlist.h:
base/hash.h:
