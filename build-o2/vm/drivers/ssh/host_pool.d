build-o2/vm/drivers/ssh/host_pool.o: vm/drivers/ssh/host_pool.c \
 vm/drivers/ssh/host_pool.h vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h base/clock.h base/log.h base/map.h
vm/drivers/ssh/host_pool.h:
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
base/log.h:
base/map.h:
