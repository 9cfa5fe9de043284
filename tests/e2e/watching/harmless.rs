//! `run` keeps a launcher's secrets, proves nothing by chance, and keeps its own trouble from the program.

use super::{compile, in_shell, programmer, remark};
use crate::support::assert_has;

#[test]
fn a_killed_run_leaves_no_variable_and_no_argument_behind() {
    let user = programmer();
    user.script("start.sh", "export API_TOKEN=hush CUDA_LICENSE=hush\nexec ./program --key=hush look use wait");
    let line = "mkdir tmp; mkfifo out; TMPDIR=~/tmp $RUN ./start.sh > out & read < out; kill -KILL $!; wait
        ls tmp | wc -l; grep --recursive --devices=skip --files-with-matches hush tmp .local";
    assert_eq!(in_shell(&user, line).stdout, "1\n");
}

#[test]
fn a_fix_that_is_tried_past_a_launcher_shows_none_of_its_secrets() {
    let user = programmer();
    user.write("train.py", "");
    let exports = "export CUDA_VISIBLE_DEVICES=3 CUDA_MODULE_LOADING=EAGER DATABASE=hush CUDA_LICENSE=hush";
    user.script("start.sh", &format!("{exports}\n./program train.py -p hush --key=hush look use"));
    let ran = in_shell(&user, "$RUN --try-fixes ./start.sh");
    let worked = remark(&ran).unwrap()["worked"].as_str().unwrap().replace('\'', "");
    assert_has(&worked, "env CUDA_MODULE_LOADING=EAGER /");
    assert_has(&worked, "/program train.py -p *** --key=*** *** ***");
    assert!(!ran.stderr.contains("hush"), "{}", ran.stderr);
}

#[test]
fn a_failure_that_comes_and_goes_proves_no_fix() {
    for fails_when in ["turn == 1", "turn % 2 == 1"] {
        let user = programmer().with("CUDA_VISIBLE_DEVICES", "-1");
        let fails = format!("if (( {fails_when} )); then echo cudaErrorNoDevice; exit 1; fi");
        user.script("flaky.sh", &format!("echo >> turns; turn=$(wc -l < turns); {fails}"));
        let said = remark(&in_shell(&user, "$RUN --try-fixes ./flaky.sh")).unwrap();
        assert!(said["worked"].is_null(), "{said}");
        assert_has(&said.to_string(), "also ran to a clean end without this change");
    }
}

#[test]
fn no_limit_on_cudoctor_changes_a_programs_status_or_output() {
    let user = programmer();
    user.script("job.sh", "echo CUDA error: an illegal memory access was encountered; exit 7");
    let limits = ["-v 100000", "-v 200000", "-v 350000", "-v 400000", "-v 700000", "-f 0", "-f 20", "-n 8", "-n 16"];
    for limit in limits {
        let ran = in_shell(&user, &format!("ulimit {limit}; $RUN ./job.sh"));
        assert_eq!((ran.status, ran.stdout.lines().count()), (Some(7), 1), "{limit}: {ran:?}");
    }
}

#[test]
fn a_job_of_many_children_that_start_cuda_ends_well_under_a_limit_on_memory() {
    let user = programmer().with("BALLAST", &"x".repeat(30_000));
    user.driver_does("");
    let ran = in_shell(&user, "ulimit -v 400000; seq 10000 | $RUN xargs -P2 -n1 ./program look");
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    let inits = user.driver_log().iter().filter(|(event, _)| event == "init").count();
    assert_eq!(inits, 10_000);
}

#[test]
fn the_drivers_log_does_not_end_a_program_whose_files_are_limited() {
    let user = programmer().with("CUDA_VISIBLE_DEVICES", "3").with("FAKE_DRIVER", "/dev/null");
    assert_eq!(in_shell(&user, "$RUN bash -c 'ulimit -f 0; ./program look'").status, Some(0));
}

#[test]
fn a_library_is_still_looked_for_as_its_caller_would_have_it() {
    let user = programmer();
    compile(&user, &["-shared", "-x", "c", "/dev/null", "-o", &user.write("own/libplugin.so", "")]);
    let source = "#define _GNU_SOURCE\n#include <dlfcn.h>\n\
        int loads(void) { return dlopen(\"libplugin.so\", RTLD_NOW) && !dlsym(RTLD_NEXT, \"loads\"); }";
    let host = user.write("host.c", source);
    compile(&user, &["-shared", "-fPIC", &host, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/own", "-ldl", "-o", "host.so"]);
    let main = user.write("main.c", "int loads(void); int main(void) { return loads() ? 0 : 1; }");
    compile(&user, &[&main, "./host.so", "-o", "main"]);
    assert_eq!(in_shell(&user, "./main && $RUN ./main").status, Some(0));
}
