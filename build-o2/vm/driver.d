build-o2/vm/driver.o: vm/driver.c vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h base/clock.h
vm/driver.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
base/clock.h:
