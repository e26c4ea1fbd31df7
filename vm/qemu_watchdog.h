/* What the qemu driver and its watchdog process have to agree on. */
#pragma once

/* The line that vm/guest/qemu_watchdog.c prints once it is listening. */
#define QEMU_WATCHDOG_READY "reins-keeper: ready\n"
