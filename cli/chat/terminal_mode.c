#include "cli/chat/terminal_mode.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"

static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGSYS};
static struct sigaction earlier_actions[COUNT(crashes)];
static struct termios original;

/* It is also a signal handler's work, so it makes only system calls. */
void terminal_mode_leave(void)
{
    static const char paste_off[] = "\033[?2004l";
    file_write_all(STDOUT_FILENO, paste_off, sizeof paste_off - 1);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &original);
    for (size_t i = 0; i < COUNT(crashes); i++)
        sigaction(crashes[i], &earlier_actions[i], NULL);
}

static void on_crash(int number)
{
    terminal_mode_leave();
    raise(number);
}

void terminal_mode_enter(void)
{
    static const char paste_on[] = "\033[?2004h";
    tcgetattr(STDIN_FILENO, &original);
    for (size_t i = 0; i < COUNT(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, &earlier_actions[i]);
    file_write_all(STDOUT_FILENO, paste_on, sizeof paste_on - 1);
}
