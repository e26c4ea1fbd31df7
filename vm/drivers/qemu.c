#include "vm/driver.h"

const struct driver qemu_driver = {.name = "qemu"};
