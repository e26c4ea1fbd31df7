build-o2/base/plain_http.o: base/plain_http.c base/plain_http.h \
 base/error.h base/alloc.h
base/plain_http.h:
base/error.h:
base/alloc.h:
