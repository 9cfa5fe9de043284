//! Programs that are particular about their process must print and end the same under `run` as without it.

use std::path::Path;
use std::thread;

use crate::support::{Ran, User, binary};

const SOURCES: [(&str, &str); 11] = [
    ("empty.c", "int main(void) { return 0; }"),
    (
        "hello.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint main(void) { free(malloc(9)); puts(\"hello\"); return 3; }",
    ),
    ("hello.cc", "#include <iostream>\nint main() { try { throw 3; } catch (int it) { std::cout << it; return it; } }"),
    (
        "threads.c",
        "#include <limits.h>\n#include <pthread.h>\nvoid* work(void* it) { return it; }\n\
        int main(void) { pthread_t thread; pthread_attr_t small; pthread_attr_init(&small);\n\
        pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);\n\
        return pthread_create(&thread, &small, work, 0) || pthread_join(thread, 0); }",
    ),
    (
        "loads.c",
        "#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
        int main(void) { void* driver = dlopen(\"libcuda.so.1\", RTLD_NOW); dlopen(\"absent.so\", RTLD_NOW);\n\
        puts(dlerror()); return !dlsym(driver, \"cuInit\") || dlclose(driver) || system(\"/bin/echo child\"); }",
    ),
    (
        "storage.c",
        "__thread char lots[1 << 20] __attribute__((tls_model(\"initial-exec\"))); char* get(void) { return lots; }",
    ),
    ("leak.c", "#include <stdlib.h>\nint main(void) { for (int i = 0; i < 9; i++) *(volatile char*)malloc(9) = 0; }"),
    ("overflow.c", "int main(int count, char** words) { return 2147483647 + count > 0; }"),
    (
        "hello.go",
        "package main\nimport (\"os\"; \"os/exec\")\n\
        func main() { out, _ := exec.Command(\"./hello32\").CombinedOutput(); os.Stdout.Write(out); os.Exit(3) }",
    ),
    (
        "hello.rs",
        "fn main() { std::process::Command::new(\"echo\").arg(\"hello\").status().unwrap(); std::process::exit(3) }",
    ),
    (
        "Hello.java",
        "class Hello { public static void main(String[] words) throws Exception {\n\
        System.exit(new ProcessBuilder(\"./hello\").inheritIO().start().waitFor()); } }",
    ),
];

const BUILDS: &str = "set -e
    cc empty.c -o empty; cc -g hello.c -o hello; cc -pthread threads.c -o threads; cc loads.c -o loads -ldl
    cc -m32 hello.c -o hello32; cc -static hello.c -o static; cc -static-pie hello.c -o static-pie
    cc -no-pie hello.c -o fixed; musl-gcc hello.c -o musl; cp hello setuid; chmod u+s setuid
    cc -shared -fPIC storage.c -o storage.so; cc hello.c -Wl,--no-as-needed ./storage.so -o storage
    for name in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do
        cc loads.c -Wl,--no-as-needed -l:$name -ldl -o with-${name%%.*}
    done
    for kind in address thread leak undefined; do cc -fsanitize=$kind loads.c -ldl -o $kind; done
    cc -fsanitize=address -static-libasan loads.c -ldl -o own-address
    cc -fsanitize=leak leak.c -o leaks; cc -fsanitize=undefined overflow.c -o overflows
    CGO_ENABLED=0 go build -o static-go hello.go; go build -ldflags=-linkmode=external -o linked-go hello.go
    rustc hello.rs -o rust";

/// Each with the status that it must have, so that a program which is missing does not pass.
const PROGRAMS: &[(i32, &str)] = &[
    (0, "./with-libjemalloc"),
    (0, "./with-libtcmalloc_minimal"),
    (0, "./with-libmimalloc"),
    (0, "env LD_PRELOAD=libjemalloc.so.2 ./loads"),
    (0, "env LD_PRELOAD=libtcmalloc_minimal.so.4 ./loads"),
    (0, "env LD_PRELOAD=libmimalloc.so.2 ./loads"),
    (0, "./address"),
    (0, "./own-address"),
    (0, "env LD_PRELOAD=$(cc -print-file-name=libasan.so) ./loads"),
    // ThreadSanitizer does not know the wider random layouts of new kernels.
    (0, "setarch -R ./thread"),
    (0, "./leak"),
    (23, "env LSAN_OPTIONS=log_path=leaked ./leaks"),
    (0, "./undefined"),
    (1, "./overflows"),
    (0, "valgrind -q --error-exitcode=9 ./empty"),
    (3, "valgrind -q --error-exitcode=9 --leak-check=full --show-leak-kinds=all ./hello"),
    (0, "valgrind -q --error-exitcode=9 --tool=helgrind ./threads"),
    (0, "gdb -q -batch -ex 'break main' -ex run -ex bt -ex 'info sharedlibrary' ./hello"),
    (3, "strace -e trace=openat,write,close ./hello"),
    (0, "ltrace -e puts ./hello"),
    (0, "setarch -R ldd ./hello"),
    (0, "fakeroot sh -c 'touch owned; chown 7 owned; stat -c %u owned'"),
    (0, "faketime 2001-01-01 date +%Y"),
    (3, "./hello32"),
    (3, "./static"),
    (3, "./static-pie"),
    (3, "./fixed"),
    (3, "./musl"),
    (3, "./setuid"),
    (3, "./storage"),
    (0, "./threads"),
    (3, "busybox sh -c './hello32; ./hello'"),
    (3, "sh -c 'cc hello.c -o built && ./built'"),
    (3, "sh -c 'c++ hello.cc -o built++ && ./built++'"),
    (3, "tcc -run hello.c"),
    (2, "make -s -f /dev/null --eval 'all: ; ./hello32' all"),
    (0, "rustc --version"),
    (0, "rustc --emit=metadata hello.rs"),
    (0, "cargo --version"),
    (3, "./rust"),
    (1, "go run hello.go"),
    (3, "./static-go"),
    (3, "./linked-go"),
    (3, "java Hello.java"),
    (3, "node -e 'process.exit(require(\"child_process\").spawnSync(\"./hello32\", {stdio: \"inherit\"}).status)'"),
    (3, "python3 -c 'import ctypes, os, subprocess; os.system(\"./musl\"); exit(subprocess.call(\"./hello32\"))'"),
    (
        0,
        "python3 -c 'import ctypes, multiprocessing as m; ctypes.CDLL(\"libcuda.so.1\"); print(m.Pool(2).map(abs, [-1]))'",
    ),
    (0, "perl -MPOSIX -e '$0 = \"renamed\"; print `./hello32`, $? >> 8'"),
    (3, "ruby -e 'system(\"./hello32\"); exit $?.exitstatus'"),
    (0, "lua5.4 -e \"print(io.popen([[echo 'a  b' \\$0; absent]]):read('a'), os.execute('kill -TERM \\$\\$'))\""),
    (0, "gawk 'BEGIN { print system(\"./hello32\") }'"),
    (3, "zsh -c './hello32'"),
    (3, "fish -c './hello32'"),
    (3, "timeout 60 nice env -i ./hello"),
    (0, "find hello32 -exec ./{} ';'"),
    (0, "git -c alias.say='!echo hello' say"),
];

#[test]
#[ignore = "needs the allocators, debuggers, compilers and interpreters that .ci/run installs"]
fn real_programs_behave_as_they_do_unwatched() {
    let rust = Path::new(env!("CARGO")).parent().unwrap().display();
    let user = User::with_driver("").with("PATH", &format!("{rust}:{}", std::env::var("PATH").unwrap()));
    for (name, source) in SOURCES {
        user.write(name, source);
    }
    let shell = |line: &str| Ran::from(user.shell_or_program(Path::new("bash")).args(["-c", line]).output().unwrap());
    let built = shell(BUILDS);
    assert_eq!(built.status, Some(0), "{}", built.stderr);

    let faults_of = |&(status, line): &(i32, &str)| {
        let ending = |ran: Ran| (ran.status, ran.stdout, ran.stderr);
        let bare = ending(shell(line));
        assert_eq!(bare.0, Some(status), "{line}: {bare:?}");
        // cudoctor starts the first program itself, and its library starts the later ones.
        let watched =
            ["", "env"].map(|launcher| ending(shell(&format!("{} run -- {launcher} {line}", binary().display()))));
        watched.into_iter().find(|it| *it != bare).map(|it| format!("{line}\n  bare: {bare:?}\n  watched: {it:?}"))
    };
    let faults: Vec<_> = thread::scope(|scope| {
        let halves = PROGRAMS.chunks(PROGRAMS.len().div_ceil(2));
        let threads: Vec<_> =
            halves.map(|it| scope.spawn(|| it.iter().filter_map(faults_of).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
