build-o2/store/db/sqlite.o: store/db/sqlite.c base/log.h base/error.h \
 base/alloc.h base/map.h store/db/engine.h store/db/database.h \
 base/strlist.h base/buf.h store/db/fifo_semaphore.h \
 store/db/sqlite_wal_prealloc.h
base/log.h:
base/error.h:
base/alloc.h:
base/map.h:
store/db/engine.h:
store/db/database.h:
base/strlist.h:
base/buf.h:
store/db/fifo_semaphore.h:
store/db/sqlite_wal_prealloc.h:
