build-o2/config/model_family.o: config/model_family.c \
 config/model_family.h base/alloc.h
config/model_family.h:
base/alloc.h:
