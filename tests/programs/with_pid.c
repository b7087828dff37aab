// with_pid PID COMMAND...: runs the command in a child with that pid, and waits for it.
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    pid_t wanted = (pid_t)strtol(argv[1], NULL, 10);
    struct clone_args request = {
        .exit_signal = SIGCHLD, .set_tid = (unsigned long)&wanted, .set_tid_size = 1};
    long child = syscall(SYS_clone3, &request, sizeof(request));
    if (child == 0)
        return execv(argv[2], argv + 2);
    return child != wanted || wait(NULL) != wanted;
}
