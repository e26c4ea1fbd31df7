build-o2/store/db/postgres_values.o: store/db/postgres_values.c \
 store/db/postgres_values.h base/buf.h base/alloc.h store/db/engine.h \
 store/db/database.h base/error.h base/strlist.h base/text.h
store/db/postgres_values.h:
base/buf.h:
base/alloc.h:
store/db/engine.h:
store/db/database.h:
base/error.h:
base/strlist.h:
base/text.h:
