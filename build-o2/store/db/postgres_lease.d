build-o2/store/db/postgres_lease.o: store/db/postgres_lease.c \
 store/db/postgres_lease.h store/db/database.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/clock.h base/file.h base/log.h \
 base/text.h store/db/postgres_connection.h base/map.h store/db/engine.h \
 store/db/postgres_values.h
store/db/postgres_lease.h:
store/db/database.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/clock.h:
base/file.h:
base/log.h:
base/text.h:
store/db/postgres_connection.h:
base/map.h:
store/db/engine.h:
store/db/postgres_values.h:
