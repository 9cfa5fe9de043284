// Sends notes to cudoctor through a named pipe, so that none touches a disk. `notes.rs` reads them.
//
// A note is a row of fields that each start with a letter and end with a NUL. It travels in frames, which are short
// enough for the kernel to keep each in one piece among those of other processes.
#include "shared.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <time.h>

char notes_pipe[1024];

static void send_frame(struct note* note) {
    // Whoever also has a pipe open for reading never gets SIGPIPE from it.
    long pipe = notes_pipe[0] ? open_at(AT_FDCWD, notes_pipe, O_RDWR) : -1;
    long size = offsetof(struct note, bytes) + note->length;
    struct timespec patience = {.tv_sec = 1};
    while (pipe >= 0 && call(SYS_write, pipe, (long)note, size, 0) == -EAGAIN) {
        struct pollfd room = {.fd = pipe, .events = POLLOUT};
        long answer = call(SYS_ppoll, (long)&room, 1, (long)&patience, 0);
        if (answer > 0 || answer == -EINTR) continue;
        // cudoctor has been stopped, and the program must not wait for it again.
        notes_pipe[0] = 0;
        break;
    }
    close_file(pipe);
    note->length = 0;
}

static void add_byte(struct note* note, char byte) {
    if (note->length == FRAME_BYTES) send_frame(note);
    note->bytes[note->length++] = byte;
}

void add_text(struct note* note, char tag, const char* text) {
    add_byte(note, tag);
    while (*text) add_byte(note, *text++);
    add_byte(note, 0);
}

void add_number(struct note* note, char tag, unsigned long number) {
    char digits[24], *first = digits + sizeof digits - 1;
    for (*first = 0; number > 0; number /= 10) *--first = '0' + number % 10;
    add_text(note, tag, first);
}

void begin_note(struct note* note, const char* event) {
    note->process = own_id();
    note->thread = call(SYS_gettid, 0, 0, 0, 0);
    note->length = note->is_last = 0;
    add_text(note, 'E', event);
}

void end_note(struct note* note) {
    note->is_last = 1;
    send_frame(note);
}
