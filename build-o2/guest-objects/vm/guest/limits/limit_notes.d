build-o2/guest-objects/vm/guest/limits/limit_notes.o: \
 vm/guest/limits/limit_notes.c vm/guest/limits/limit_notes.h base/buf.h \
 base/alloc.h base/file.h base/error.h base/strlist.h
vm/guest/limits/limit_notes.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
