//! The requests to a pipe or a terminal that nix leaves to its caller.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use nix::pty::Winsize;

nix::ioctl_read_bad!(count_queued, libc::FIONREAD, libc::c_int);
nix::ioctl_read_bad!(get_size, libc::TIOCGWINSZ, Winsize);
nix::ioctl_write_ptr_bad!(set_size, libc::TIOCSWINSZ, Winsize);

/// How many bytes can be read at once.
pub fn queued_bytes(file: impl AsFd) -> io::Result<usize> {
    let mut count = 0;
    // SAFETY: The descriptor is open, and the request writes one int.
    unsafe { count_queued(file.as_fd().as_raw_fd(), &mut count) }?;
    Ok(count as usize)
}

pub fn copy_window_size(from: impl AsFd, to: impl AsFd) -> io::Result<()> {
    let mut size = Winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: Both descriptors are open, and each request touches one Winsize.
    unsafe { get_size(from.as_fd().as_raw_fd(), &mut size).and_then(|_| set_size(to.as_fd().as_raw_fd(), &size)) }?;
    Ok(())
}
