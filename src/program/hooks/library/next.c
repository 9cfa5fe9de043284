// Finds the function that a program would have called without this library.
//
// dlsym cannot be asked: it is one of those functions, it clears dlerror's message, and a sanitizer calls it before
// anything has been set up.
#include "shared.h"

extern ElfW(Dyn) _DYNAMIC[] __attribute__((visibility("hidden")));

enum { OLD_VERSION = 0x8000 };

static struct link_map* own_map(void) {
    struct link_map* map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC) map = map->l_next;
    return map;
}

const char* own_path(void) {
    static const char* path;
    if (!path) path = own_map() ? own_map()->l_name : "";
    return path;
}

static const void* table(struct link_map* map, long tag) {
    for (const ElfW(Dyn)* entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        // The loader has made most of these addresses absolute.
        ElfW(Addr) address = entry->d_un.d_ptr;
        if (entry->d_tag == tag) return (const void*)(address < map->l_addr ? map->l_addr + address : address);
    }
    return 0;
}

static void* function_in(struct link_map* map, const char* name) {
    const ElfW(Sym)* symbols = table(map, DT_SYMTAB);
    const ElfW(Half)* versions = table(map, DT_VERSYM);
    const char* names = table(map, DT_STRTAB);
    const struct {
        unsigned bucket_count, first_symbol, filter_words, filter_shift;
        ElfW(Addr) filter[];
    }* hashes = table(map, DT_GNU_HASH);
    if (!hashes || !hashes->bucket_count) return 0;
    const unsigned* buckets = (const unsigned*)(hashes->filter + hashes->filter_words);
    const unsigned* chains = buckets + hashes->bucket_count;

    unsigned hash = 5381;
    for (const char* letter = name; *letter; letter++) hash = hash * 33 + *letter;
    for (unsigned i = buckets[hash % hashes->bucket_count]; i && i >= hashes->first_symbol; i++) {
        int is_function = symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC;
        int is_current = !versions || !(versions[i] & OLD_VERSION);
        if (is_function && is_current && is_same(names + symbols[i].st_name, name)) {
            return (void*)(map->l_addr + symbols[i].st_value);
        }
        if (chains[i - hashes->first_symbol] & 1) break;
    }
    return 0;
}

void* next_function(void** known, const char* name) {
    if (*known) return *known;
    void* found = 0;
    for (struct link_map* map = own_map()->l_next; map && !found; map = map->l_next) found = function_in(map, name);
    return *known = found;
}

void* any_function(const char* name) {
    void* found = 0;
    for (struct link_map* map = _r_debug.r_map; map && !found; map = map->l_next) found = function_in(map, name);
    return found;
}

static int has_address(struct dl_phdr_info* file, size_t size, void* wanted) {
    struct address* address = wanted;
    unsigned long offset = address->offset - file->dlpi_addr;
    for (const ElfW(Phdr)* part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD || offset - part->p_vaddr >= part->p_memsz) continue;
        *address = (struct address){file->dlpi_name, offset};
        return 1;
    }
    return 0;
}

struct address locate_address(const void* address) {
    struct address found = {0, (unsigned long)address};
    dl_iterate_phdr(has_address, &found);
    return found;
}
