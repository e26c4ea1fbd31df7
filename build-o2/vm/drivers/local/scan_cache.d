build-o2/vm/drivers/local/scan_cache.o: vm/drivers/local/scan_cache.c \
 vm/drivers/local/scan_cache.h base/map.h base/alloc.h base/strlist.h \
 base/buf.h base/file.h base/error.h base/log.h base/path.h
vm/drivers/local/scan_cache.h:
base/map.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
base/error.h:
base/log.h:
base/path.h:
