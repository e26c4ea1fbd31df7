#include "vm/driver.h"

const struct driver command_driver = {.name = "command"};
