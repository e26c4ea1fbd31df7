build-o2/store/job_status.o: store/job_status.c store/job_status.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h
store/job_status.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
