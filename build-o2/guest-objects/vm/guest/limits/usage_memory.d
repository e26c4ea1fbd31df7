build-o2/guest-objects/vm/guest/limits/usage_memory.o: \
 vm/guest/limits/usage_memory.c vm/guest/limits/usage_memory.h \
 vm/guest/limits/usage.h base/buf.h base/alloc.h base/file.h base/error.h \
 base/strlist.h
vm/guest/limits/usage_memory.h:
vm/guest/limits/usage.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
