build-o2/vm/drivers/container/container_images.o: \
 vm/drivers/container/container_images.c \
 vm/drivers/container/container_images.h vm/drivers/container/engine.h \
 vm/driver.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h vm/bootstrap.h vm/guest_program.h vm/stream.h base/clock.h \
 base/file.h base/hash.h base/log.h base/text.h vm/drivers/host_program.h
vm/drivers/container/container_images.h:
vm/drivers/container/engine.h:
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
base/file.h:
base/hash.h:
base/log.h:
base/text.h:
vm/drivers/host_program.h:
