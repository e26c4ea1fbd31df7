build-o2/config/job_spec.o: config/job_spec.c config/job_spec.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h
config/job_spec.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
