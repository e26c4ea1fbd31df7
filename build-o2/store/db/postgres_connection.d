build-o2/store/db/postgres_connection.o: store/db/postgres_connection.c \
 store/db/postgres_connection.h base/map.h base/alloc.h store/db/engine.h \
 store/db/database.h base/error.h base/strlist.h base/buf.h \
 store/db/postgres_values.h
store/db/postgres_connection.h:
base/map.h:
base/alloc.h:
store/db/engine.h:
store/db/database.h:
base/error.h:
base/strlist.h:
base/buf.h:
store/db/postgres_values.h:
