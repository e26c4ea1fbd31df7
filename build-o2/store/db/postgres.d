build-o2/store/db/postgres.o: store/db/postgres.c base/buf.h base/alloc.h \
 base/clock.h base/log.h base/error.h store/db/fifo_semaphore.h \
 store/db/postgres_connection.h base/map.h store/db/engine.h \
 store/db/database.h base/strlist.h
base/buf.h:
base/alloc.h:
base/clock.h:
base/log.h:
base/error.h:
store/db/fifo_semaphore.h:
store/db/postgres_connection.h:
base/map.h:
store/db/engine.h:
store/db/database.h:
base/strlist.h:
