build-o2/base/jsonrpc.o: base/jsonrpc.c base/jsonrpc.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h
base/jsonrpc.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
