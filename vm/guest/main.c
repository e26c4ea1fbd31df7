/* The guest's entry point. The first argument selects one of its modes; each mode's file describes
 * it. */
#include <signal.h>
#include <stdio.h>

#include "vm/guest/box/host_box.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc >= 4 && streq(argv[1], "relay"))
        return relay_main(argv[0], argv + 2);
    if (argc >= 3 && streq(argv[1], "boxed"))
        return host_boxed_main(argv + 2);
    if (argc >= 3 && streq(argv[1], "unpack"))
        return host_unpack_main(argv + 2);
    if (argc >= 4 && streq(argv[1], "host"))
        return host_command_main(argv + 2);
    if (argc >= 5 && streq(argv[1], "box"))
        return box_main(argv + 2);
    if (argc >= 4 && streq(argv[1], "limits"))
        return limits_main(argv + 2);
    if (argc >= 5 && streq(argv[1], "disk"))
        return box_disk_main(argv + 2);
    if (argc >= 4 && streq(argv[1], "keeper"))
        return qemu_watchdog_main(argv + 2);
    fputs("This program is reins's guest; reins starts it.\n", stderr);
    return 2;
}
