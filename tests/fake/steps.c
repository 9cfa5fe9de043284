// A user's program for the fake driver. Each argument is a step, and no error is ever checked.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Forks one child after another, and each goes on with the later steps.
static int is_their_parent(int children) {
    while (children--) {
        if (!fork()) return 0;
        wait(NULL);
    }
    return 1;
}

int main(int count, char** steps) {
    void *driver = NULL, *context;
    int has_started = 0;
    for (int i = 1; i < count; i++) {
        char *step = steps[i], *rest = strchr(step, ':') ? strchr(step, ':') + 1 : "";
        if (!strncmp(step, "set:", 4)) putenv(rest);
        if (!strncmp(step, "load:", 5) && !dlopen(rest, RTLD_NOW)) return 90;
        if (!strcmp(step, "import") || !strcmp(step, "look")) driver = dlopen("libcuda.so.1", RTLD_NOW);
        if (driver && !strcmp(step, "look")) has_started = !((int (*)(int))dlsym(driver, "cuInit"))(0);
        if (has_started && !strcmp(step, "use")) ((int (*)(void**, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context, 0);
        if (has_started && !strncmp(step, "provoke:", 8)) ((void (*)(char*))dlsym(driver, "fake_log_error"))(rest);
        if (!strncmp(step, "system:", 7) && system(rest)) return 91;
        if (!strncmp(step, "try:", 4)) dlopen(rest, RTLD_NOW);
        if (!strncmp(step, "children:", 9) && is_their_parent(atoi(rest))) return 0;
        if (!strcmp(step, "close")) dlclose(driver);
        if (!strcmp(step, "linger")) sleep(3);
        if (!strcmp(step, "quit")) _exit(0);
        if (!strcmp(step, "wait")) puts("ready"), fflush(stdout), pause();
    }
    return 0;
}
