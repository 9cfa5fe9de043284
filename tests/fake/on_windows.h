// What the fake driver takes from Linux, on Windows.
#pragma once
#include <windows.h>

#define PROT_NONE PAGE_NOACCESS
#define PROT_READ 0
#define PROT_WRITE PAGE_READWRITE
#define MAP_FAILED NULL

#define mmap(address, bytes, protection, ...) \
    VirtualAlloc(NULL, bytes, (protection) == PROT_NONE ? MEM_RESERVE : MEM_RESERVE | MEM_COMMIT, protection)
#define munmap(address, bytes) VirtualFree(address, 0, MEM_RELEASE)
#define mprotect(address, bytes, protection) VirtualProtect(address, bytes, protection, &(DWORD){0})
#define memfd_create(name, flags) (-1)
#define pause() Sleep(INFINITE)
#define raise(signal) RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL)
#define become_unkillable() abort()
