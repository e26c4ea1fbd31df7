build-o2/vm/drivers/container/container.o: \
 vm/drivers/container/container.c base/clock.h base/file.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h \
 vm/drivers/container/container_args.h vm/drivers/container/engine.h \
 vm/driver.h base/json.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 vm/drivers/container/container_images.h vm/drivers/host_program.h \
 vm/drivers/ssh/host_pool.h
base/clock.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/drivers/container/container_args.h:
vm/drivers/container/engine.h:
vm/driver.h:
base/json.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/container/container_images.h:
vm/drivers/host_program.h:
vm/drivers/ssh/host_pool.h:
