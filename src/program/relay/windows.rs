//! Runs a program and reads its output on the way through. That output is a pipe, even in a console.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::{AsHandle, OwnedHandle};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use super::Watched;
use crate::logs::{Dictionary, Scanner};

pub fn run(words: &[OsString], dictionary: &Dictionary) -> io::Result<Watched> {
    // The console tells the program of Ctrl-C too, and cudoctor waits for what it makes of that.
    let interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&interrupted))?;
    let ((from_out, for_out), (from_error, for_error)) = (io::pipe()?, io::pipe()?);
    let (out, error) = (io::stdout().as_handle().try_clone_to_owned()?, io::stderr().as_handle().try_clone_to_owned()?);
    let mut program = Command::new(&words[0]).args(&words[1..]).stdout(for_out).stderr(for_error).spawn()?;

    let scanner = Mutex::new(Scanner::new(dictionary));
    let status = thread::scope(|scope| {
        scope.spawn(|| relay(from_out, out, &scanner));
        scope.spawn(|| relay(from_error, error, &scanner));
        program.wait()
    })?;
    let log = scanner.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
    Ok(Watched { status, log, used_cuda: false, was_interrupted: interrupted.load(Ordering::Relaxed) })
}

/// Through a file, since Rust's own standard output refuses bytes that are not UTF-8 in a console.
fn relay(mut from_program: impl Read, to_user: OwnedHandle, scanner: &Mutex<Scanner>) {
    let (mut to_user, mut buffer) = (File::from(to_user), vec![0; 64 << 10]);
    while let Ok(count @ 1..) = from_program.read(&mut buffer) {
        if to_user.write_all(&buffer[..count]).is_err() {
            return;
        }
        scanner.lock().unwrap_or_else(PoisonError::into_inner).feed(&buffer[..count]);
    }
}

/// An exit code has 32 bits here, which `ExitCode` cannot hold.
pub fn end_as(status: ExitStatus) -> ExitCode {
    std::process::exit(status.code().unwrap_or(1))
}
