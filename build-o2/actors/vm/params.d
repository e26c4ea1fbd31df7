build-o2/actors/vm/params.o: actors/vm/params.c actors/vm/params.h \
 base/hash.h base/buf.h base/alloc.h vm/driver.h base/json.h base/error.h \
 base/strlist.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 config/secret_cache.h config/config.h vm/drivers/local/toolchains.h \
 vm/drivers/local/layers.h
actors/vm/params.h:
base/hash.h:
base/buf.h:
base/alloc.h:
vm/driver.h:
base/json.h:
base/error.h:
base/strlist.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
config/secret_cache.h:
config/config.h:
vm/drivers/local/toolchains.h:
vm/drivers/local/layers.h:
