build-o2/store/job_key.o: store/job_key.c store/job_key.h base/alloc.h
store/job_key.h:
base/alloc.h:
