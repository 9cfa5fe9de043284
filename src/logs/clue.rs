/// Something to look for in a log.
#[derive(Clone, Copy, Debug)]
pub enum Clue {
    /// Any of these phrases. Only letters and digits are compared, in any case, so spacing, quotation
    /// marks, colours and line breaks do not matter.
    Says(&'static [&'static str]),
    /// A regular expression, tried near a phrase. It sees lower-case text with the spaces taken
    /// out, and its own spaces are ignored. `^` and `$` are the ends of a line.
    Near(&'static [&'static str], &'static str),
    /// A CUDA error by number, name or message, from the driver or the runtime.
    Cuda(i32),
    Nvml(i32),
    Any(&'static [Clue]),
    /// A pattern whose groups pass a test.
    Where(&'static Clue, fn(&[String]) -> bool),
}

impl Clue {
    pub(super) fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Says(a), Self::Says(b)) => a == b,
            (Self::Near(a, a_pattern), Self::Near(b, b_pattern)) => (a, a_pattern) == (b, b_pattern),
            (Self::Cuda(a), Self::Cuda(b)) | (Self::Nvml(a), Self::Nvml(b)) => a == b,
            _ => false,
        }
    }
}
