#include "vm/driver.h"

const struct driver container_driver = {.name = "container"};
