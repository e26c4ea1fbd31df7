build-o2/store/db/backup.o: store/db/backup.c store/db/backup.h \
 base/error.h base/alloc.h base/file.h base/strlist.h base/buf.h \
 base/path.h
store/db/backup.h:
base/error.h:
base/alloc.h:
base/file.h:
base/strlist.h:
base/buf.h:
base/path.h:
