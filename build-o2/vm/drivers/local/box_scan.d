build-o2/vm/drivers/local/box_scan.o: vm/drivers/local/box_scan.c \
 vm/drivers/local/box_scan.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/credential_files.h base/file.h \
 base/hash.h base/ignore.h base/path.h base/version.h \
 vm/box/box_toolchains.h vm/drivers/local/box_secrets.h \
 vm/drivers/local/scan_cache.h base/map.h
vm/drivers/local/box_scan.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/credential_files.h:
base/file.h:
base/hash.h:
base/ignore.h:
base/path.h:
base/version.h:
vm/box/box_toolchains.h:
vm/drivers/local/box_secrets.h:
vm/drivers/local/scan_cache.h:
base/map.h:
