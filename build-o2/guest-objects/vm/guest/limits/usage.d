build-o2/guest-objects/vm/guest/limits/usage.o: vm/guest/limits/usage.c \
 vm/guest/limits/usage.h base/buf.h base/alloc.h base/file.h base/error.h \
 base/strlist.h
vm/guest/limits/usage.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
