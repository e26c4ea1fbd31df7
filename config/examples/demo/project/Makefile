test: test-median
	./test-median

test-median: test.c median.c median.h
	cc -Wall -o $@ test.c median.c

.PHONY: test
