build-o2/store/db/sqlite_wal_prealloc.o: store/db/sqlite_wal_prealloc.c \
 store/db/sqlite_wal_prealloc.h base/alloc.h
store/db/sqlite_wal_prealloc.h:
base/alloc.h:
