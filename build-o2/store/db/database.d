build-o2/store/db/database.o: store/db/database.c base/clock.h \
 store/db/engine.h store/db/database.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h
base/clock.h:
store/db/engine.h:
store/db/database.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
