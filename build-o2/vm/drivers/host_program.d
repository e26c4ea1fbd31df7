build-o2/vm/drivers/host_program.o: vm/drivers/host_program.c \
 vm/drivers/host_program.h vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h base/clock.h base/path.h base/text.h
vm/drivers/host_program.h:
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
base/path.h:
base/text.h:
