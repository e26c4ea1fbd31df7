#include <stdio.h>

#include "median.h"

static int expect(const char *name, double got, double wanted)
{
    printf("%s %s: %g, expected %g\n", got == wanted ? "ok  " : "FAIL", name, got, wanted);
    return got != wanted;
}

int main(void)
{
    return expect("odd count", median((int[]){9, 1, 5}, 3), 5) +
           expect("even count", median((int[]){4, 1, 3, 2}, 4), 2.5);
}
