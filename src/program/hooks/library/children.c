// Hands the library on to each program that a watched one starts, if that program cannot mind.
//
// LD_PRELOAD names the library only from the call that starts a program until the library's constructor in it. Were it
// inherited, the loader would complain wherever it cannot load the library: in a 32-bit program, in a sandbox, as another
// user, or after the file was deleted.
#include "shared.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

// These bound what is put on the caller's stack. A program past them is not watched.
enum { MOST_VARIABLES = 1024, LONGEST_TEXT = 1024, MOST_INTERPRETERS = 4 };

static int read_at(long file, void* into, long size, long offset) {
    return call(SYS_pread64, file, (long)into, size, offset) == size;
}

static int is_allowed(const char* path, int access) { return !call(SYS_faccessat, AT_FDCWD, (long)path, access, 0); }

// A sandbox may refuse to open what `is_allowed` allows.
static int can_be_read(const char* path) {
    long file = open_at(AT_FDCWD, path, O_RDONLY);
    close_file(file);
    return file >= 0;
}

static mode_t mode_of(const char* path) {
    struct stat file;
    file.st_mode = 0;
    call(SYS_newfstatat, AT_FDCWD, (long)path, (long)&file, 0);
    return file.st_mode;
}

static int is_program(const char* path) { return S_ISREG(mode_of(path)) && is_allowed(path, X_OK); }

// The first segment of a type. Of those that are loaded, the one that holds `address`.
static int find_segment(long file, const ElfW(Ehdr) * head, unsigned type, ElfW(Addr) address, ElfW(Phdr) * found) {
    for (int i = 0; i < head->e_phnum && read_at(file, found, sizeof *found, head->e_phoff + i * sizeof *found); i++) {
        if (found->p_type == type && (type != PT_LOAD || address - found->p_vaddr < found->p_filesz)) return 1;
    }
    return 0;
}

static int text_has(long file, long offset, const char* part) {
    char text[256];
    long length = call(SYS_pread64, file, (long)text, sizeof text - 1, offset);
    text[length > 0 ? length : 0] = 0;
    return past(file_name(text), part) != 0;
}

// AddressSanitizer refuses to start behind any other library.
static int must_have_its_library_first(long file, const ElfW(Ehdr) * head) {
    ElfW(Phdr) segment;
    ElfW(Dyn) entry;
    ElfW(Addr) names = 0, first = 0;
    if (!find_segment(file, head, PT_DYNAMIC, 0, &segment)) return 0;
    for (long at = segment.p_offset; !(names && first) && read_at(file, &entry, sizeof entry, at); at += sizeof entry) {
        if (entry.d_tag == DT_NULL) return 0;
        if (entry.d_tag == DT_STRTAB) names = entry.d_un.d_ptr;
        if (entry.d_tag == DT_NEEDED && !first) first = entry.d_un.d_val;
    }
    return find_segment(file, head, PT_LOAD, names + first, &segment) &&
           text_has(file, names + first - segment.p_vaddr + segment.p_offset, "asan");
}

static int is_for_this_loader(long file) {
    ElfW(Ehdr) head;
    ElfW(Phdr) loader;
    return read_at(file, &head, sizeof head, 0) && after((char*)head.e_ident, ELFMAG) &&
           head.e_ident[EI_CLASS] == ELFCLASS64 && head.e_machine == __ehdr_start.e_machine &&
           find_segment(file, &head, PT_INTERP, 0, &loader) && text_has(file, loader.p_offset, "ld-linux") &&
           !must_have_its_library_first(file, &head);
}

static int takes_the_library(const char* path, int interpreters) {
    if (interpreters > MOST_INTERPRETERS || !is_program(path) || mode_of(path) & (S_ISUID | S_ISGID)) return 0;
    char line[256];
    read_text(AT_FDCWD, path, line, sizeof line);
    if (after(line, "#!")) {
        char* interpreter = line + 2;
        while (*interpreter == ' ' || *interpreter == '\t') interpreter++;
        char* end = interpreter;
        while ((unsigned char)*end > ' ') end++;
        *end = 0;
        return takes_the_library(interpreter, interpreters + 1);
    }
    long file = open_at(AT_FDCWD, path, O_RDONLY);
    int takes_it = is_for_this_loader(file);
    close_file(file);
    return takes_it;
}

static int command_takes_the_library(const char* name) {
    if (file_name(name) != name) return takes_the_library(name, 0);
    char path[LONGEST_TEXT];
    for (const char* rest = value_in(__environ, "PATH="); rest; rest = past(rest, ":")) {
        long length = 0;
        while (rest[length] && rest[length] != ':') length++;
        if (length + length_of(name) + 2 > LONGEST_TEXT) return 0;
        for (long i = 0; i < length; i++) path[i] = rest[i];
        if (length) path[length++] = '/';
        copy(path + length, name);
        if (is_program(path)) return takes_the_library(path, 0);
    }
    return 0;
}

// A debugger, a tracer or the loader itself would show the library.
static int is_being_examined(char* const* variables) {
    char status[512];
    read_text(AT_FDCWD, "/proc/self/status", status, sizeof status);
    return !past(status, "\nTracerPid:\t0\n") || value_in(variables, "LD_TRACE_") || value_in(variables, "LD_DEBUG=");
}

char* own_place_in(const char* preloads) {
    long start = length_of(preloads) - length_of(own_path());
    int is_last = start >= 0 && (start == 0 || preloads[start - 1] == ':') && is_same(preloads + start, own_path());
    return is_last && *own_path() ? (char*)preloads + start : 0;
}

static long count_of(char* const* variables) {
    long count = 0;
    while (variables && variables[count]) count++;
    return count;
}

static int may_hand_on(char* const* variables) {
    const char* preloads = value_in(variables, PRELOAD) ?: "";
    return is_watching() && value_in(variables, FOLDER) && !own_place_in(preloads) &&
           count_of(variables) <= MOST_VARIABLES && length_of(preloads) + length_of(own_path()) < LONGEST_TEXT &&
           is_allowed(notes_pipe, W_OK) && can_be_read(own_path()) && !is_being_examined(variables);
}

// For cudoctor, which starts the first program.
EXPORTED int cudoctor_may_enter(const char* path) { return takes_the_library(path, 0) && !is_being_examined(__environ); }

enum way { BY_PATH, BY_NAME };

struct start {
    enum way way;
    const char* program;
    char* const* words;
    // Without it, the program replaces this one.
    struct spawning {
        pid_t* id;
        const posix_spawn_file_actions_t* actions;
        const posix_spawnattr_t* attributes;
    }* spawning;
};

static int start_with(const struct start* it, char* const* variables) {
    if (!it->spawning) return (it->way == BY_NAME ? NEXT(execvpe) : NEXT(execve))(it->program, it->words, variables);
    __typeof__(&posix_spawn) spawn = it->way == BY_NAME ? NEXT(posix_spawnp) : NEXT(posix_spawn);
    return spawn(it->spawning->id, it->program, it->spawning->actions, it->spawning->attributes, it->words, variables);
}

// The user's own libraries stay in front.
static void write_preloads(char* entry, char* const* variables) {
    const char* others = value_in(variables, PRELOAD);
    entry = copy(entry, PRELOAD);
    copy(others ? copy(copy(entry, others), ":") : entry, own_path());
}

// This may run after vfork, so it changes nothing but its own stack.
static int start(enum way way, const char* program, char* const* words, char* const* variables, struct spawning* how) {
    struct start it = {way, program, words, how};
    int is_handed_on = program && may_hand_on(variables) &&
                       (way == BY_NAME ? command_takes_the_library(program) : takes_the_library(program, 0));
    if (!is_handed_on) return start_with(&it, variables);

    // A program that lacks a library ends before it can say who it is.
    if (!how) note_launch(program, words, variables);
    char preloads[sizeof PRELOAD + LONGEST_TEXT], *changed[count_of(variables) + 2], **end = changed;
    write_preloads(preloads, variables);
    for (char* const* variable = variables; *variable; variable++) {
        if (!after(*variable, LEFTOVER_NAME "=")) *end++ = after(*variable, PRELOAD) ? preloads : *variable;
    }
    if (!value_in(variables, PRELOAD)) *end++ = preloads;
    *end = 0;
    return start_with(&it, changed);
}

EXPORTED int execve(const char* path, char* const* words, char* const* variables) {
    return start(BY_PATH, path, words, variables, 0);
}

EXPORTED int execvpe(const char* name, char* const* words, char* const* variables) {
    return start(BY_NAME, name, words, variables, 0);
}

EXPORTED int execv(const char* path, char* const* words) { return start(BY_PATH, path, words, __environ, 0); }
EXPORTED int execvp(const char* name, char* const* words) { return start(BY_NAME, name, words, __environ, 0); }

EXPORTED int posix_spawn(pid_t* id, const char* path, const posix_spawn_file_actions_t* actions,
                         const posix_spawnattr_t* attributes, char* const* words, char* const* variables) {
    return start(BY_PATH, path, words, variables, &(struct spawning){id, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t* id, const char* name, const posix_spawn_file_actions_t* actions,
                          const posix_spawnattr_t* attributes, char* const* words, char* const* variables) {
    return start(BY_NAME, name, words, variables, &(struct spawning){id, actions, attributes});
}

static int start_listed(enum way way, const char* program, const char* first, va_list rest, int lists_variables) {
    va_list counted;
    long count = 1;
    va_copy(counted, rest);
    while (va_arg(counted, char*)) count++;
    va_end(counted);
    char* words[count + 1];
    words[0] = (char*)first;
    for (long i = 1; i <= count; i++) words[i] = va_arg(rest, char*);
    return start(way, program, words, lists_variables ? va_arg(rest, char**) : __environ, 0);
}

#define LISTED(name, way, lists_variables)                                     \
    EXPORTED int name(const char* program, const char* first, ...) {           \
        va_list rest;                                                          \
        va_start(rest, first);                                                 \
        int result = start_listed(way, program, first, rest, lists_variables); \
        va_end(rest);                                                          \
        return result;                                                         \
    }

LISTED(execl, BY_PATH, 0)
LISTED(execle, BY_PATH, 1)
LISTED(execlp, BY_NAME, 0)

// Returns the end of the quoted text, which takes up to four times the room.
static char* quote(char* to, const char* text) {
    *to++ = '\'';
    for (; *text; text++) {
        if (*text == '\'') to = copy(to, "'\\'");
        *to++ = *text;
    }
    return copy(to, "'");
}

// `system` and `popen` start their shell inside the C library, so that shell is told to become one that is watched.
static const char* watched_command(const char* command, char line[static 4 * LONGEST_TEXT + 64]) {
    if (!command || !may_hand_on(__environ) || !takes_the_library("/bin/sh", 0)) return command;
    char preloads[sizeof PRELOAD + LONGEST_TEXT];
    write_preloads(preloads, __environ);
    if (length_of(preloads) + length_of(command) > LONGEST_TEXT) return command;
    char* end = quote(copy(line, "unset " LEFTOVER_NAME "; export "), preloads);
    copy(quote(copy(end, "; exec /bin/sh -c "), command), " sh");
    return line;
}

EXPORTED int system(const char* command) {
    char line[4 * LONGEST_TEXT + 64];
    return NEXT(system)(watched_command(command, line));
}

EXPORTED FILE* popen(const char* command, const char* mode) {
    char line[4 * LONGEST_TEXT + 64];
    return NEXT(popen)(watched_command(command, line), mode);
}
